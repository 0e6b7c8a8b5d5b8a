#pragma once

#include "core/cluster/election/watermark.hpp"
#include "core/cluster/replication/records.hpp"
#include "core/cluster/replication/status.hpp"

namespace weft {

/// Members of different versions do not talk. It changes with whatever a member of the last version
/// would be sent and could not read.
inline constexpr std::uint32_t cluster_protocol_version = 1;

/// No frame is larger on the wire.
inline constexpr std::size_t largest_frame = 1 << 20;

/// A hash of each key and file that members should agree on, by the key's name.
using Digests = std::map<std::string, std::uint64_t>;

/// A part of a snapshot, or a delta.
struct Update {
  std::uint64_t stream = 0;
  /// Its own number, which its sender never uses again, and that of the update before it. A
  /// snapshot follows 0. A gap makes the standby start again.
  std::uint64_t serial = 0;
  std::uint64_t follows = 0;
  std::vector<RecordChange> changes;
  /// The master's version, if the standby now has all of it.
  std::optional<std::uint64_t> reaches;
  /// The master's own clock in nanoseconds, by which leases run.
  std::uint64_t clock = 0;
};

/// A piece of a text from one member's actor to another's.
struct NotePiece {
  std::uint8_t channel = 0;
  bool is_last = true;
  std::string text;
};

/// All that members send each other. One without an update is a heartbeat.
struct Frame {
  /// Counts the frames on this link, and tells the last that came the other way.
  std::uint64_t number = 0;
  std::uint64_t seen = 0;
  Standing standing;
  /// A master's own, or the last one that a standby had in full.
  Watermark mark;
  /// The last update that a standby applied; 0 if it needs a snapshot.
  std::uint64_t serial = 0;
  /// In the first frame, and after a reload.
  std::optional<Digests> digests;
  std::optional<Update> update;
  /// It has a frame of its own, of number 0, and goes only to members that say that they take
  /// notes.
  std::optional<NotePiece> note;
};

}  // namespace weft
