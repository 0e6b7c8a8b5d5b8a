#include "actors/note_router.hpp"

namespace weft {
namespace {

constexpr std::size_t note_piece_size = largest_frame / 4;
/// Far above the text of all run-time partitions, or a list of all ports.
constexpr std::size_t largest_note = 64 << 20;

}  // namespace

void NoteRouter::listen(const ListenForNotes& request) {
  listeners_[request.channel] = request.listener;
  for (const auto& [id, link] : links_)
    caf::anon_send(request.listener, Note{Note::Kind::linked, id, link.port});
}

void NoteRouter::send(const SendNote& note) {
  if (!links_.contains(note.link)) return;
  for (std::size_t at = 0; at <= note.text.size(); at += note_piece_size) {
    const bool is_last = at + note_piece_size > note.text.size();
    network_.send(note.link, {.note = NotePiece{raw(note.channel), is_last,
                                                note.text.substr(at, note_piece_size)}});
  }
}

bool NoteRouter::take(FrameReceived& received) {
  const Frame& frame = received.frame;
  if (frame.digests && frame.digests->contains(digest_key) &&
      links_.try_emplace(received.link, Link{frame.standing.port}).second)
    tell_all({Note::Kind::linked, received.link, frame.standing.port});
  const auto found = links_.find(received.link);
  if (!frame.note || found == links_.end()) return frame.note.has_value();
  Link& link = found->second;
  link.text += frame.note->text;
  if (link.text.size() > largest_note) {
    close(received.link);
  } else if (frame.note->is_last) {
    Note note{Note::Kind::text, received.link, link.port, std::exchange(link.text, {})};
    const auto listener = listeners_.find(NoteChannel{frame.note->channel});
    if (listener != listeners_.end()) caf::anon_send(listener->second, std::move(note));
  }
  return true;
}

void NoteRouter::close(LinkId link) {
  if (const auto ended = links_.extract(link))
    tell_all({Note::Kind::lost, link, ended.mapped().port});
}

void NoteRouter::tell_all(const Note& note) const {
  for (const auto& [channel, listener] : listeners_) caf::anon_send(listener, note);
}

}  // namespace weft
