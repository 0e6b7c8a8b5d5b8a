#pragma once

#include <functional>

#include "control/history/sites.hpp"
#include "core/inspect/history/usage.hpp"

namespace weft::history {

/// Stores polls, and sums them into coarser periods as those end.
class CounterWriter {
 public:
  /// The database outlives it.
  explicit CounterWriter(Database& database) : database_(database) {}

  /// Also forgets the periods that have become too old for their resolution.
  void add(const CounterPoll& poll);
  /// Gives up some resolution, or else the oldest day. False if nothing is left.
  bool forget_some();
  /// The bytes of all stored counts.
  std::int64_t size();

 private:
  void number_ports(const CounterPoll& poll);
  /// Stores a period whose blocks `fill` gives, one after the other.
  std::int64_t add_period(unsigned level, TimeRange time,
                          const std::function<void(std::size_t, UsageBlock&)>& fill);
  /// Sums the periods of a level that are in no coarser one yet.
  void sum_up(unsigned level);
  void forget_parts(std::int64_t whole);
  void forget(std::int64_t period);

  Database& database_;
  /// The ports of that topology by their ids in the database, with `no_port` for the others.
  std::weak_ptr<const Topology> numbered_;
  std::vector<PortIndex> ports_;
};

/// The periods to read for a time, as `cover` chooses them.
std::vector<Period> find_periods(Database& database, TimeRange range, std::chrono::seconds step);
/// The last poll, or nothing.
std::vector<Period> last_period(Database& database);

/// The ports among these, and of these nodes, that have been measured.
std::vector<Site> measured_ports(Database& database, const Sites& sites);
/// What a port has counted in each of the periods.
std::vector<Usage> port_usage(Database& database, Site port, std::span<const Period> periods);
/// Shows what each port that was measured has counted in all of the periods together.
void sum_usage(Database& database, std::span<const Period> periods,
               const std::function<void(Site, const Usage&)>& take);

}  // namespace weft::history
