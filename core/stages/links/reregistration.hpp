#pragma once

// Linux caches the SM's LID and SL and the subnet prefix, and most adapters raise no event when
// they change. So on a host's Active port they change only in a Set that has ClientReregister. A
// port that still holds the old values thereby shows that it has not been told, whatever has become
// of the SM that should have told it.

#include "core/base/time.hpp"
#include "core/fabric/topology/settings.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// Hosts are told to register again in rounds, so that their joins do not all reach the SA at once.
struct ReregistrationPace {
  std::size_t ports = 0;
  /// After each round.
  Duration pause{};

  static ReregistrationPace of(const Topology& topology);
};

/// Whether a port has clients that can be asked to register again.
bool can_reregister(const Topology& topology, const PortSettings& settings, PortIndex port);

/// Whether an Active end port names another SM than the local one, with which its clients will have
/// registered.
bool follows_another_sm(const Topology& topology);

/// A digest of how two PortInfos differ in the fields that clients cache. 0 if they do not.
std::uint32_t cached_gap_between(const PortInfo& wanted, const PortInfo& held);

/// Takes the changes out of `wanted` that must wait for a Set with ClientReregister. Those of a
/// switch never wait, because its traps must find the SM.
void hold_back_cached(PortInfo& wanted, const Topology& topology, const PortSettings& settings,
                      PortIndex port);

}  // namespace weft
