#include "sim/traffic/flow_paths.hpp"

#include "sim/forwarding.hpp"

namespace weft::sim {
namespace {

/// A source that is in no such partition sends the key all the same, for the fabric to stop it.
PKey key_on_the_wire(const Fabric& fabric, const Flow& flow) {
  if (!flow.pkey) return fabric.pkey(flow.source, 0);
  const PKey full = full_member_of(*flow.pkey);
  const auto held = fabric.pkeys(flow.source);
  const auto holds = [&](PKey key) { return std::ranges::find(held, key) != held.end(); };
  return !holds(full) && holds(base_of(full)) ? base_of(full) : full;
}

/// Why a port does not send a packet that has a VL there, if it does not.
std::optional<DropCause> refusal_to_send(const Fabric& fabric, PortIndex exit, const Flow& flow,
                                         PKey key) {
  const DevicePort& port = fabric.port(exit);
  if (!port.is_active() || port.peer == no_port ||
      fabric.port(port.peer).info.state < PortState::armed)
    return DropCause::link_not_active;
  if (flow.payload > bytes_in(port.info.neighbor_mtu)) return DropCause::too_long;
  if (port.info.enforce_outbound != 0 && !fabric.is_end_port(exit) &&
      !enforcement_passes(fabric, exit, key, false))
    return DropCause::partition_outbound;
  return std::nullopt;
}

}  // namespace

FlowPaths::FlowPaths(const Fabric& fabric, std::span<const Flow> flows)
    : visits_(fabric.devices().size()) {
  paths_.reserve(flows.size());
  for (const Flow& flow : flows) {
    Path& path = paths_.emplace_back();
    path.first = hops_.size();
    path.drop = walk(fabric, flow);
    path.end = hops_.size();
    path.payload = flow.payload;
    if (flow.payload != 0) continue;
    Mtu mtu = fabric.port(flow.source).info.neighbor_mtu;
    for (std::uint32_t index = path.first; index < path.end; ++index)
      mtu = std::min<Mtu>(mtu, fabric.port(hops_[index].port).info.neighbor_mtu);
    path.payload = bytes_in(mtu);
  }
}

std::optional<Drop> FlowPaths::walk(const Fabric& fabric, const Flow& flow) {
  const Lid lid = fabric.port(flow.destination).info.lid;
  const PKey key = key_on_the_wire(fabric, flow);
  PortIndex entry = flow.source;
  PortIndex exit = flow.source;
  while (true) {
    if (const auto cause = refusal_to_send(fabric, exit, flow, key)) return Drop{*cause, exit};
    const PortNumber input = entry == exit ? 0 : fabric.port(entry).number;
    const auto vl = outgoing_vl(fabric, exit, input, flow.sl);
    const PortIndex next = fabric.port(exit).peer;
    if (!vl || raw(*vl) >= data_vls_of(fabric.port(next).info.operational_vls))
      return Drop{DropCause::no_vl, entry};
    hops_.push_back({exit, *vl});

    entry = next;
    const DevicePort& port = fabric.port(entry);
    const Device& device = fabric.device(port.node);
    if (!device.is_switch()) {
      if (!port.has_lid(lid)) return Drop{DropCause::no_route, entry};
      if (matching_pkey(fabric, entry, key)) return std::nullopt;
      return Drop{DropCause::partition_at_destination, entry};
    }
    if (port.info.enforce_inbound != 0 && !enforcement_passes(fabric, entry, key, true))
      return Drop{DropCause::partition_inbound, entry};
    const PortNumber number = device.route(lid);
    if (number == 0 || number > device.info.port_count) return Drop{DropCause::no_route, entry};
    // A real packet would circle until a lifetime ends; this one is dropped after one round.
    const auto mark = static_cast<std::uint32_t>(paths_.size());
    if (number == port.number || std::exchange(visits_[port.node], mark) == mark)
      return Drop{DropCause::forwarding_loop, entry};
    exit = device.port(number);
  }
}

}  // namespace weft::sim
