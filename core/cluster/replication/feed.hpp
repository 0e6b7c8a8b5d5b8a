#pragma once

#include <set>

#include "core/cluster/replication/frame.hpp"

namespace weft {

/// What a master owes one standby. It holds keys and no values, so a slow standby gets only the
/// last value of each record, and costs no more than a snapshot would.
class Feed {
 public:
  /// The records of one update add up to about this.
  static constexpr std::size_t update_size = largest_frame / 4;

  /// A record of `store` has changed.
  void touch(Section section, const std::string& key, const RecordStore& store);
  /// Whether `next` has something to send.
  bool is_due(Watermark mark) const { return carrier_ == 0 && reached_ != mark.version; }
  /// The next update, which goes in the frame `carrier`. Needs `is_due`.
  Update next(const RecordStore& store, Watermark mark, std::uint64_t serial,
              std::uint64_t carrier);
  /// Takes any frame from the standby. False means that it lost an update and starts again.
  bool acknowledge(const Frame& frame);

 private:
  using Key = std::pair<Section, std::string>;

  std::optional<RecordChange> pop(const RecordStore& store);

  /// The snapshot has yet to send this key and all later ones.
  std::optional<Key> cursor_ = Key{};
  std::set<Key> dirty_;
  std::uint64_t serial_ = 0;
  /// The frame with the one update in flight, or 0.
  std::uint64_t carrier_ = 0;
  std::optional<std::uint64_t> reached_;
};

/// A standby's copy of a master's state.
class Replica {
 public:
  /// A master's state may be this large.
  static constexpr std::size_t largest_state = std::size_t{1} << 30;

  /// A copy that has been behind for longer is not worth starting an SA from.
  static constexpr std::chrono::seconds longest_arrears{10};

  enum class Outcome : std::uint8_t { applied, gap, too_large };

  explicit Replica(std::size_t limit = largest_state) : limit_(limit) {}

  /// After any outcome but `applied`, only a snapshot is taken.
  Outcome apply(Update update, Instant now);
  /// Takes the master's word that it is at `mark` now.
  void confirm(Watermark mark, Instant now);
  /// Whether it has all changes up to `needed`, and no part of a later one.
  bool holds(Watermark needed) const { return is_whole_ && mark_.covers(needed); }
  /// Takes what this member had as master.
  void keep(RecordStore records, Watermark mark, Instant now);
  /// Gives the records away. `needed` is how far the master is known to have got.
  Inheritance inherit(Watermark needed, Instant now);

  Watermark mark() const { return mark_; }
  std::uint64_t serial() const { return serial_; }
  const RecordStore& records() const { return records_; }

 private:
  std::size_t limit_;
  RecordStore records_;
  std::uint64_t stream_ = 0;
  std::uint64_t serial_ = 0;
  Watermark mark_;
  /// The records are exactly those of `mark_`, with no part of a later change.
  bool is_whole_ = false;
  /// When it last had all that the master had.
  Instant level_at_;
  /// The master's clock less this member's, modulo 2^64.
  std::uint64_t clock_offset_ = 0;
};

}  // namespace weft
