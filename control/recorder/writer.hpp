#pragma once

#include "control/history/store.hpp"
#include "messages/inspection.hpp"

namespace weft::control {

/// What a daemon was like at one time.
struct DaemonLook {
  SweepState state;
  /// Only a master's.
  std::optional<Drains> drains;
  /// Who has asked for this configuration. May be empty.
  std::string user;
  history::Moment time;
};

/// What waits to be stored.
struct HistoryWork {
  std::vector<Event> events;
  /// The events that were dropped.
  std::uint64_t lost = 0;
  std::vector<std::shared_ptr<const CounterPoll>> polls;
  std::optional<DaemonLook> look;
};

/// Turns what a daemon has told and shown into the records of one open history.
class HistoryWriter {
 public:
  HistoryWriter(const std::string& path, std::int64_t limit) : store_(path, limit) {}

  bool has_moved() const { return store_.has_moved(); }
  /// Empties the work. If it throws, the events and the look that it has not stored are left.
  void write(HistoryWork& work, const std::function<void(Event)>& publish);

 private:
  void record(const DaemonLook& look, const std::function<void(Event)>& publish);

  history::Store store_;
  /// The last to have been stored. The fabric is a subnet, or on a standby a topology.
  std::weak_ptr<const Configuration> configuration_;
  std::weak_ptr<const void> fabric_;
};

}  // namespace weft::control
