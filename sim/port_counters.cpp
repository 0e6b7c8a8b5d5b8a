#include "sim/port_counters.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace weft::sim {
namespace {

constexpr std::string_view counter_names[] = {"SymbolErrorCounter",
                                              "LinkErrorRecoveryCounter",
                                              "LinkDownedCounter",
                                              "PortRcvErrors",
                                              "PortRcvRemotePhysicalErrors",
                                              "PortRcvSwitchRelayErrors",
                                              "PortXmitDiscards",
                                              "PortXmitConstraintErrors",
                                              "PortRcvConstraintErrors",
                                              "LocalLinkIntegrityErrors",
                                              "ExcessiveBufferOverrunErrors",
                                              "VL15Dropped",
                                              "PortXmitData",
                                              "PortRcvData",
                                              "PortXmitPkts",
                                              "PortRcvPkts",
                                              "PortXmitWait",
                                              "QP1Dropped",
                                              "PortUnicastXmitPkts",
                                              "PortUnicastRcvPkts",
                                              "PortMulticastXmitPkts",
                                              "PortMulticastRcvPkts",
                                              "PortLocalPhysicalErrors",
                                              "PortMalformedPktErrors",
                                              "PortBufferOverrunErrors",
                                              "PortDLIDMappingErrors",
                                              "PortVLMappingErrors",
                                              "PortLoopingErrors",
                                              "PortInactiveDiscards",
                                              "PortNeighborMTUDiscards",
                                              "PortSwLifetimeLimitDiscards",
                                              "PortSwHOQLifetimeLimitDiscards"};
static_assert(std::size(counter_names) == counter_count);

}  // namespace

std::string_view name_of(Counter counter) { return counter_names[raw(counter)]; }

std::optional<Counter> counter_named(std::string_view name) {
  for (std::size_t index = 0; index < counter_count; ++index) {
    if (equal_ignoring_case(counter_names[index], name)) return static_cast<Counter>(index);
  }
  return std::nullopt;
}

void PortCounters::add(Counter counter, std::uint64_t amount) {
  if (amount == 0) return;
  values_.resize(2 * counter_count);
  for (const CounterBank bank : {CounterBank::basic, CounterBank::extended}) {
    std::uint64_t& value = values_[index(counter, bank)];
    value += std::min(amount, ~value);
  }
}

}  // namespace weft::sim
