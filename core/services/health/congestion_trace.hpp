#pragma once

#include "core/services/health/counters.hpp"
#include "core/services/health/settings.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// How a port has spent the time since its last reading, in seconds.
struct PortTime {
  double sending = 0;
  double waiting = 0;
  double interval = 0;

  double busy() const { return sending + waiting; }
};

/// Where congestion begins.
struct CongestionRoot {
  enum class Cause : std::uint8_t {
    /// The port waits for the host at its other end.
    slow_receiver,
    /// The port does not wait, and sends all the time in which others wait for it.
    overloaded_link,
    /// The port waits for a switch none of whose ports is busy, as far as their counters show.
    unexplained,
    /// The port is one of several that wait for each other.
    cycle,
  };

  Cause cause{};
  PortIndex port = no_port;
  PortTime time;
  /// The other ports that wait because of it, and the longest of their waits.
  std::vector<PortIndex> victims;
  double longest_wait = 0;
};

/// Follows each port that waits for credits along the routes, to the port that it waits for in the
/// end. The view is that of the poll, and `last` may be null.
std::vector<CongestionRoot> trace_congestion(const SubnetView& view, const CounterPoll& poll,
                                             const CounterPoll* last,
                                             const HealthSettings& settings);

}  // namespace weft
