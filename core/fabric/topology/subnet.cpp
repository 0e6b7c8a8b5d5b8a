#include "core/fabric/topology/subnet.hpp"

namespace weft {
namespace {

Mtu mtu_capacity(const PortInfo& info) {
  return std::clamp<Mtu>(info.mtu_capacity, Mtu::bytes_256, Mtu::bytes_4096);
}

}  // namespace

void LidMap::assign(PortIndex port, LidRange range) {
  ranges_[port] = range;
  if (owners_.size() <= raw(range.last())) owners_.resize(raw(range.last()) + 1, no_port);
  std::fill_n(owners_.begin() + raw(range.base), range.size(), port);
}

void LidMap::release(PortIndex port) {
  const LidRange range = std::exchange(ranges_[port], {});
  if (!range.assigned()) return;
  std::fill_n(owners_.begin() + raw(range.base), range.size(), no_port);
  while (!owners_.empty() && owners_.back() == no_port) owners_.pop_back();
}

std::vector<PortParameters> decide_port_parameters(const Topology& topology, unsigned max_op_vls) {
  std::vector<PortParameters> decided(topology.ports().size());
  for (const PortIndex index : topology.port_indices()) {
    const Port& port = topology.port(index);
    if (!port.seen) continue;
    unsigned code = std::min<unsigned>(port.info.vl_capacity, max_op_vls);
    // No far end tells what a port 0 can take, so its VLs are never raised. A base port 0 has no
    // link layer to configure: it stays as it is.
    if (port.number == 0) {
      const bool enhanced = topology.node(port.node).switch_info.enhanced_port0 != 0;
      code = std::min<unsigned>(port.info.operational_vls, enhanced ? code : ~0U);
    }
    PortParameters& own = decided[index];
    own.data_vls = data_vls_of(code);
    own.mtu = mtu_capacity(port.info);
    own.usable = port.peer != no_port || port.number == 0;
    // The second end of a cable decides for both, since the far port is slow to reach.
    if (port.peer > index) continue;
    PortParameters& far = decided[port.peer];
    own.data_vls = far.data_vls = std::min(own.data_vls, far.data_vls);
    own.mtu = far.mtu = std::min(own.mtu, far.mtu);
  }
  return decided;
}

}  // namespace weft
