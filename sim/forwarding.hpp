#pragma once

#include <optional>

#include "core/fabric/mad/smp.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

/// Where a packet ends up.
struct Arrival {
  /// The port by which it enters the last node.
  PortIndex port = no_port;
  /// The links that it has crossed.
  unsigned hops = 0;
  /// The source LID that the receiver sees.
  Lid source = permissive_lid;
};

/// What decides the fate of a packet on a data VL.
struct DataPacket {
  Sl sl{};
  PKey pkey{};
};

/// The VL on which a packet of this SL leaves by `output`; none if the port drops it.
std::optional<Vl> outgoing_vl(const Fabric& fabric, PortIndex output, PortNumber input, Sl sl);

/// Whether a switch port that enforces partitions passes this P_Key. It never passes key 0.
bool enforcement_passes(const Fabric& fabric, PortIndex port, PKey key, bool inbound);

/// The entry of a port's table that lets a packet with this P_Key in.
std::optional<unsigned> matching_pkey(const Fabric& fabric, PortIndex port, PKey key);

/// Follows the forwarding tables from an end port. Without `data` the packet travels on VL15, which
/// links in Init carry too. None means that it is dropped on the way.
std::optional<Arrival> follow_lid(const Fabric& fabric, PortIndex from, Lid destination,
                                  std::optional<DataPacket> data = std::nullopt);

/// Carries a directed-route SMP there or back, with any LID-routed part before or after, and
/// updates its return path and hop pointer. `destination` is the LID that the sender addressed.
std::optional<Arrival> follow_directed_route(const Fabric& fabric, PortIndex from,
                                             SmpPacket& packet, Lid destination = permissive_lid);

}  // namespace weft::sim
