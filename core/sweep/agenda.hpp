#pragma once

#include "core/base/time.hpp"
#include "core/fabric/discovery/scope.hpp"

namespace weft {

/// Why a sweep is made. Of several, the first in this order is given as its cause.
enum class Trigger : std::uint8_t {
  start,
  reload,
  command,
  trap,
  retry,
  /// Run-time partitions have changed. By itself, that needs no sweep.
  partitions,
  release,
  rebalance,
  /// Another SM has appeared, and may be about to write.
  watch,
  timer
};

std::string_view to_string(Trigger trigger);

/// What one sweep is to do: all that has fallen due.
struct SweepOrder {
  ExplorationScope scope;
  std::set<Trigger> triggers;

  bool has(Trigger trigger) const { return triggers.contains(trigger); }
};

/// The sweeps that are asked for, and when. Any number of requests make one sweep.
class Agenda {
 public:
  /// Asks for a sweep no later than `due`, and returns its scope to be widened.
  ExplorationScope& add(Trigger trigger, Instant due);
  /// Asks for a sweep at `due`, or puts off one that is asked for, but by no more than `longest`.
  void postpone(Trigger trigger, Instant due, Duration longest);
  void cancel(Trigger trigger) { items_.erase(trigger); }
  void clear() { items_.clear(); }

  bool has(Trigger trigger) const { return items_.contains(trigger); }
  std::optional<Instant> next_due() const;
  /// Nothing if nothing is due.
  std::optional<SweepOrder> take(Instant now);

 private:
  struct Item {
    Instant due;
    Instant first_due;
    ExplorationScope scope;
  };

  std::map<Trigger, Item> items_;
};

/// The wait before trying again what has failed. It doubles while nothing gets better.
class Backoff {
 public:
  static constexpr std::chrono::milliseconds shortest{10};
  static constexpr std::chrono::seconds longest{10};

  /// Takes the number of things that are left to do.
  Duration next(std::size_t left);
  void reset() { *this = {}; }
  /// The attempts since the last that made progress.
  unsigned fruitless() const { return fruitless_; }

 private:
  std::size_t fewest_ = ~std::size_t{0};
  unsigned fruitless_ = 0;
};

/// Picks the nodes whose tables a periodic sweep reads back: the next switches, and their hosts.
/// `last` is the GUID of the switch picked last.
std::vector<NodeIndex> next_to_audit(const Topology& topology, Guid& last);

}  // namespace weft
