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

}  // namespace

std::string encode_frame(Frame frame) {
  std::vector<char> bytes;
  caf::binary_serializer archive(nullptr, bytes);
  transfer(archive, frame);
  return {bytes.begin(), bytes.end()};
}

std::optional<Frame> decode_frame(const std::string& bytes) {
  caf::binary_deserializer archive(nullptr, bytes.data(), bytes.size());
  Frame frame;
  if (!transfer(archive, frame) || archive.remaining() != 0) return std::nullopt;
  return frame;
}

}  // namespace weft
