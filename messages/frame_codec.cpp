#include "messages/frame_codec.hpp"

#include <caf/binary_deserializer.hpp>
#include <caf/binary_serializer.hpp>
#include <caf/sec.hpp>

namespace weft {
namespace {

// Each `transfer` writes with a serializer and reads with a deserializer. False is a failure.

/// A value behind a flag that says whether it is there.
template <class Archive, class T, class Transfer>
bool transfer_optional(Archive& archive, std::optional<T>& value, Transfer inner) {
  std::uint8_t present = value ? 1 : 0;
  if (archive(present) || present > 1) return false;
  if (present == 1 && !value) value.emplace();
  return !value || inner(*value);
}

template <class Archive>
bool transfer(Archive& archive, RecordChange& change) {
  return !archive(change.section, change.key) && raw(change.section) < section_count &&
         transfer_optional(archive, change.value, [&](auto& value) { return !archive(value); });
}

template <class Archive>
bool transfer(Archive& archive, Update& update) {
  std::uint32_t count = update.changes.size();
  if (archive(update.stream, update.serial, update.follows, update.clock, count)) return false;
  // Room is made one change at a time, since the count is only a claim.
  for (std::uint32_t index = 0; index < count; ++index) {
    if (index == update.changes.size()) update.changes.emplace_back();
    if (!transfer(archive, update.changes[index])) return false;
  }
  return transfer_optional(archive, update.reaches, [&](auto& value) { return !archive(value); });
}

template <class Archive>
bool transfer(Archive& archive, Frame& frame) {
  Standing& standing = frame.standing;
  return !archive(frame.number, frame.seen, standing.port, standing.role, standing.priority,
                  standing.leader, frame.mark.stream, frame.mark.version, frame.serial) &&
         standing.role <= SmState::master &&
         transfer_optional(archive, frame.digests, [&](auto& value) { return !archive(value); }) &&
         transfer_optional(archive, frame.update,
                           [&](Update& update) { return transfer(archive, update); });
}

template <class Archive>
bool transfer(Archive& archive, NotePiece& note) {
  std::uint8_t is_last = note.is_last ? 1 : 0;
  const bool is_whole = !archive(note.channel, is_last, note.text);
  note.is_last = is_last == 1;
  return is_whole && is_last <= 1;
}

}  // namespace

std::string encode_frame(Frame frame) {
  std::vector<char> bytes;
  caf::binary_serializer archive(nullptr, bytes);
  transfer(archive, frame);
  if (frame.note) transfer(archive, *frame.note);
  return {bytes.begin(), bytes.end()};
}

std::optional<Frame> decode_frame(const std::string& bytes) {
  caf::binary_deserializer archive(nullptr, bytes.data(), bytes.size());
  Frame frame;
  if (!transfer(archive, frame)) return std::nullopt;
  if (frame.number == 0 && archive.remaining() != 0 && !transfer(archive, frame.note.emplace()))
    return std::nullopt;
  return archive.remaining() == 0 ? std::optional(std::move(frame)) : std::nullopt;
}

}  // namespace weft
