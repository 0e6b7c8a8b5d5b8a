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
    // Both ends of a cable get the same, and the far end is slow to reach.
    if (!port.seen || port.peer < index) continue;
    const PortInfo& far = port.peer == no_port ? port.info : topology.port(port.peer).info;
    unsigned code = std::min<unsigned>({port.info.vl_capacity, far.vl_capacity, max_op_vls});
    // No far end tells what a port 0 can take, so its VLs are never raised. A base port 0 has no
    // link layer to configure: it stays as it is.
    if (port.number == 0) {
      const bool enhanced = topology.node(port.node).switch_info.enhanced_port0 != 0;
      code = std::min<unsigned>(port.info.operational_vls, enhanced ? code : ~0U);
    }
    decided[index] = {.data_vls = static_cast<std::uint8_t>(data_vls_of(code)),
                      .mtu = std::min(mtu_capacity(port.info), mtu_capacity(far)),
                      .usable = port.peer != no_port || port.number == 0};
    if (port.peer != no_port) decided[port.peer] = decided[index];
  }
  return decided;
}

}  // namespace weft
