#pragma once

#include "core/fabric/mad/performance.hpp"
#include "core/services/health/counters.hpp"

namespace weft {

/// Two readings cover the same time if less than this part of their interval lies between them.
inline constexpr int readings_coincide = 20;

/// Which counters a device has, and which of them in 64 bits.
struct CounterSupport {
  CounterBits known = 0;
  CounterBits wide = 0;

  /// For a device that has not said what it has.
  static CounterSupport basic();
  static CounterSupport of(const PerformanceClass& info);

  /// Those that only PortCounters has.
  CounterBits narrow() const { return known & ~wide; }
  bool operator==(const CounterSupport&) const = default;
};

/// Each sets the values of the counters in `which`.
void read_counters(const BasicCounters& from, CounterBits which, CounterValues& values);
void read_counters(const WideCounters& from, CounterBits which, CounterValues& values);

/// Brings a sample up to date. A second reading in one poll adds to the first one's increase.
void take_reading(PortSample& sample, const CounterValues& values, CounterSupport support,
                  Instant now);

/// The counters without a 64-bit form that are three quarters full. The others are never cleared,
/// since on some devices that clears the 64-bit form too.
CounterBits nearly_saturated(const CounterValues& values, CounterSupport support);

/// A request that names a port. As a Set it clears these counters.
BasicCounters counter_request(PortNumber port, CounterBits counters);

}  // namespace weft
