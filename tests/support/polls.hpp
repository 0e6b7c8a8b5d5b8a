#pragma once

#include "core/services/health/counters.hpp"

namespace weft::testing {

/// Makes `poll`, which has its subnet, one that ends at `date`. `count` gives each cabled port what
/// it has counted in the interval before.
inline void fill_poll(CounterPoll& poll, std::chrono::system_clock::time_point date,
                      Duration interval, const auto& count) {
  poll.date = date;
  poll.ports.resize(poll.topology().ports().size());
  for (const PortIndex port : poll.topology().port_indices()) {
    if (poll.topology().port(port).peer == no_port) continue;
    poll.ports[port].interval = interval;
    count(port, poll.ports[port]);
  }
}

}  // namespace weft::testing
