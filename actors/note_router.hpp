#pragma once

#include <map>

#include "messages/notes.hpp"
#include "transport/member_network.hpp"

namespace weft {

/// The replicator's part in notes: it cuts them into frames, and hands on those that arrive.
class NoteRouter {
 public:
  /// Among a member's digests, it says that the member takes notes. Others would close the link.
  static constexpr const char* digest_key = "notes";

  /// The network outlives it.
  explicit NoteRouter(MemberNetwork& network) : network_(network) {}

  void listen(const ListenForNotes& request);
  void send(const SendNote& note);
  /// Sees every frame, and returns whether it was a piece of a note.
  bool take(FrameReceived& received);
  void close(LinkId link);

 private:
  struct Link {
    Guid port{};
    /// The pieces so far of the note that is arriving.
    std::string text;
  };

  void tell_all(const Note& note) const;

  MemberNetwork& network_;
  std::map<LinkId, Link> links_;
  std::map<NoteChannel, NoteListener> listeners_;
};

}  // namespace weft
