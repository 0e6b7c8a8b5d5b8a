#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/mad/wire.hpp"

namespace weft {

/// The parts of the replicated state. Each has one owner. The numbers are part of the protocol.
enum class Section : std::uint8_t {
  lids,
  topology,
  routes,
  progress,
  groups,
  services,
  subscriptions,
  aliases,
  drains
};
inline constexpr std::size_t section_count = 9;

/// The file of M_Keys, which is one record of `Section::drains`.
inline constexpr const char* keys_file = "weft-keys";

/// One section's records. Only its owner knows what keys and values mean.
using Records = std::map<std::string, std::string>;

template <WireStruct T>
std::string_view view_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};
}

/// A wire struct as a key or a value.
template <WireStruct T>
std::string as_record(const T& value) {
  return std::string(view_of(value));
}

/// Takes a wire struct off the front of `bytes`, if they are long enough.
template <WireStruct T>
std::optional<T> take_front(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  const T value = decode<T>({reinterpret_cast<const std::uint8_t*>(bytes.data()), sizeof(T)});
  bytes.remove_prefix(sizeof(T));
  return value;
}

/// The wire struct that is exactly these bytes.
template <WireStruct T>
std::optional<T> from_record(std::string_view bytes) {
  return bytes.size() == sizeof(T) ? take_front<T>(bytes) : std::nullopt;
}

/// A record's new value, or without one its end.
struct RecordChange {
  Section section = Section::lids;
  std::string key;
  std::optional<std::string> value;

  /// Roughly what it takes in memory and on the wire.
  std::size_t size() const;
};

/// What an owner has done since it last said.
struct StateChanges {
  /// Sections in full: a record that is not here has gone. Each epoch starts with these.
  std::vector<std::pair<Section, Records>> sections;
  /// Applied after them.
  std::vector<RecordChange> records;

  bool empty() const { return sections.empty() && records.empty(); }
};

/// The replicated state.
class RecordStore {
 public:
  const Records& operator[](Section section) const {
    return sections_[static_cast<std::size_t>(section)];
  }
  /// The change that gives a record the value that it has here.
  RecordChange read(Section section, const std::string& key) const;
  /// Whether it changed anything.
  bool apply(RecordChange change);
  /// The changes that would make a section equal to `wanted`.
  std::vector<RecordChange> changes_to(Section section, Records wanted) const;

  std::size_t count() const;
  /// The sum of the records' sizes.
  std::size_t size() const { return size_; }
  bool operator==(const RecordStore&) const = default;

 private:
  std::array<Records, section_count> sections_;
  std::size_t size_ = 0;
};

/// How far a standby's copy can be relied on.
enum class Trust : std::uint8_t {
  /// Only the LIDs are worth having.
  old,
  /// It may lack the changes of the last few seconds.
  recent,
  /// It holds all that the old master told clients or began to write.
  complete,
};

/// What a new master has from the one before it.
struct Inheritance {
  RecordStore records;
  Trust trust = Trust::old;
  /// What the old master's clock would show now.
  Instant masters_time;
};

}  // namespace weft
