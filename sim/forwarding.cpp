#include "sim/forwarding.hpp"

namespace weft::sim {
namespace {

bool carries_data(const Fabric& fabric, PortIndex exit, PortNumber input, const DataPacket& data) {
  const DevicePort& near = fabric.port(exit);
  const PortInfo& far = fabric.port(near.peer).info;
  if (!near.is_active() || far.state < PortState::armed) return false;
  const auto vl = outgoing_vl(fabric, exit, input, data.sl);
  if (!vl || raw(*vl) >= data_vls_of(far.operational_vls)) return false;
  const auto blocks = [&](PortIndex port, bool enforced, bool inbound) {
    return enforced && !fabric.is_end_port(port) &&
           !enforcement_passes(fabric, port, data.pkey, inbound);
  };
  return !blocks(exit, near.info.enforce_outbound != 0, false) &&
         !blocks(near.peer, far.enforce_inbound != 0, true);
}

/// Adds a LID-routed part to a journey.
bool continue_by_lid(const Fabric& fabric, Arrival& journey, Lid destination) {
  const auto part = follow_lid(fabric, fabric.end_port_of(journey.port), destination);
  if (!part) return false;
  journey = {part->hops == 0 ? journey.port : part->port, journey.hops + part->hops, part->source};
  return true;
}

/// Sends a packet out of one port. Only a switch passes on what it has received.
bool continue_by_port(const Fabric& fabric, Arrival& journey, PortNumber number) {
  const Device& device = fabric.device_of(journey.port);
  if (number == 0 || number > device.info.port_count) return false;
  if (!device.is_switch() && (journey.hops > 0 || device.port(number) != journey.port))
    return false;
  journey = {fabric.link_peer(device.port(number)), journey.hops + 1};
  return journey.port != no_port;
}

}  // namespace

std::optional<Vl> outgoing_vl(const Fabric& fabric, PortIndex output, PortNumber input, Sl sl) {
  const Vl vl = fabric.sl2vl(output, input)[sl];
  if (raw(vl) >= data_vls_of(fabric.port(output).info.operational_vls)) return std::nullopt;
  return vl;
}

bool enforcement_passes(const Fabric& fabric, PortIndex port, PKey key, bool inbound) {
  for (unsigned entry = 0; entry < fabric.pkey_capacity(port); ++entry) {
    const PKey held = fabric.pkey(port, entry);
    if (base_of(held) != base_of(key) || base_of(key) == PKey{}) continue;
    // On the way in, a limited member must not pass itself off as a full one.
    if (inbound ? is_full_member(held) || !is_full_member(key)
                : is_full_member(held) || is_full_member(key))
      return true;
  }
  return false;
}

std::optional<unsigned> matching_pkey(const Fabric& fabric, PortIndex port, PKey key) {
  if (base_of(key) == PKey{}) return std::nullopt;
  for (unsigned entry = 0; entry < fabric.pkey_capacity(port); ++entry) {
    const PKey held = fabric.pkey(port, entry);
    if (base_of(held) == base_of(key) && (is_full_member(held) || is_full_member(key)))
      return entry;
  }
  return std::nullopt;
}

std::optional<Arrival> follow_lid(const Fabric& fabric, PortIndex from, Lid destination,
                                  std::optional<DataPacket> data) {
  if (!is_unicast(destination) || !fabric.device_of(from).powered) return std::nullopt;
  Arrival journey{from, 0, fabric.port(from).info.lid};
  if (fabric.port(from).has_lid(destination)) return journey;
  // Tables are by destination alone, so a longer walk has met a switch twice and never ends.
  while (journey.hops <= fabric.devices().size()) {
    const Device& device = fabric.device_of(journey.port);
    const PortNumber number = device.is_switch()  ? device.route(destination)
                              : journey.hops == 0 ? fabric.port(from).number
                                                  : 0;
    if (number == 0) {
      if (!fabric.port(fabric.end_port_of(journey.port)).has_lid(destination)) break;
      return journey;
    }
    if (number > device.info.port_count) break;
    const PortIndex exit = device.port(number);
    const PortNumber input = device.is_switch() ? fabric.port(journey.port).number : 0;
    if (fabric.link_peer(exit) == no_port || (data && !carries_data(fabric, exit, input, *data)))
      break;
    journey.port = fabric.port(exit).peer;
    ++journey.hops;
  }
  return std::nullopt;
}

std::optional<Arrival> follow_directed_route(const Fabric& fabric, PortIndex from,
                                             SmpPacket& packet, Lid destination) {
  const unsigned count = packet.header.hop_count;
  if (count > DirectedRoute::max_hops || !fabric.device_of(from).powered) return std::nullopt;
  const bool returning = (packet.header.status & mad_status::returning) != 0;
  const Lid near_end = returning ? packet.directed_destination : packet.directed_source;
  const Lid far_end = returning ? packet.directed_source : packet.directed_destination;

  Arrival journey{from};
  if (near_end != permissive_lid && destination != permissive_lid &&
      !continue_by_lid(fabric, journey, destination))
    return std::nullopt;
  for (unsigned hop = 1; hop <= count; ++hop) {
    const PortNumber exit =
        returning ? packet.return_path[count + 1 - hop] : packet.initial_path[hop];
    if (!continue_by_port(fabric, journey, exit)) return std::nullopt;
    if (!returning) packet.return_path[hop] = fabric.port(journey.port).number;
  }
  packet.header.hop_pointer = returning ? 0 : count + 1;
  if (far_end != permissive_lid && !continue_by_lid(fabric, journey, far_end)) return std::nullopt;
  return journey;
}

}  // namespace weft::sim
