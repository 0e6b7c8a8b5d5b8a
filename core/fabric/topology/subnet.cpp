#include "core/fabric/topology/subnet.hpp"

namespace weft {
namespace {

Mtu mtu_capacity(const PortInfo& info) {
  return std::clamp<Mtu>(info.mtu_capacity, Mtu::bytes_256, Mtu::bytes_4096);
}

/// What a port could do if the far end could too.
PortParameters own_parameters(const Topology& topology, PortIndex index, unsigned max_op_vls) {
  const Port& port = topology.port(index);
  if (!port.seen) return {};
  unsigned code = std::min<unsigned>(port.info.vl_capacity, max_op_vls);
  // No far end tells what a port 0 can take, so its VLs are never raised. A base port 0 has no
  // link layer to configure: it stays as it is.
  if (port.number == 0) {
    const bool enhanced = topology.node(port.node).switch_info.enhanced_port0 != 0;
    code = std::min<unsigned>(port.info.operational_vls, enhanced ? code : ~0U);
  }
  return {static_cast<std::uint8_t>(data_vls_of(code)), mtu_capacity(port.info),
          port.peer != no_port || port.number == 0};
}

/// Decides for a port and for the far end of its cable.
void decide_link(SharedArray<PortParameters>& decided, const Topology& topology, PortIndex port,
                 unsigned max_op_vls) {
  PortParameters own = own_parameters(topology, port, max_op_vls);
  if (const PortIndex peer = topology.port(port).peer; peer != no_port) {
    PortParameters far = own_parameters(topology, peer, max_op_vls);
    own.data_vls = far.data_vls = std::min(own.data_vls, far.data_vls);
    own.mtu = far.mtu = std::min(own.mtu, far.mtu);
    decided.set(peer, far);
  }
  decided.set(port, own);
}

}  // namespace

void LidMap::assign(PortIndex port, LidRange range) {
  ranges_.edit(port) = range;
  if (owners_.size() <= raw(range.last())) owners_.resize(raw(range.last()) + 1, no_port);
  std::fill_n(owners_.begin() + raw(range.base), range.size(), port);
}

void LidMap::release(PortIndex port) {
  if (!ranges_[port].assigned()) return;
  const LidRange range = std::exchange(ranges_.edit(port), {});
  std::fill_n(owners_.begin() + raw(range.base), range.size(), no_port);
  while (!owners_.empty() && owners_.back() == no_port) owners_.pop_back();
}

SharedArray<PortParameters> decide_port_parameters(const Topology& topology, unsigned max_op_vls) {
  SharedArray<PortParameters> decided(topology.ports().size());
  for (const PortIndex port : topology.port_indices()) {
    if (topology.port(port).peer >= port) decide_link(decided, topology, port, max_op_vls);
  }
  return decided;
}

const SharedArray<PortParameters>& PortParameterCache::decide(const Topology& topology,
                                                              unsigned max_op_vls) {
  const TopologyDifference difference(std::exchange(revisions_, topology.revisions()), topology);
  if (std::exchange(max_op_vls_, max_op_vls) != max_op_vls || difference.renumbers())
    return decided_ = decide_port_parameters(topology, max_op_vls);
  for (const auto nodes : {difference.lost(), difference.edited()}) {
    for (const NodeIndex node : nodes) {
      for (const PortIndex port : topology.node(node).ports())
        decide_link(decided_, topology, port, max_op_vls);
    }
  }
  return decided_;
}

NodeSelection select_changed(const Subnet& before, const Subnet& after) {
  return select_changed(
      *before.topology, *after.topology,
      [&](PortIndex port) { return after.shares_with(before, port); },
      [&](PortIndex was, PortIndex port) { return !after.has_same_addresses(port, before, was); });
}

}  // namespace weft
