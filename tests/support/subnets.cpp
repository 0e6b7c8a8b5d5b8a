#include "tests/support/subnets.hpp"

#include <stdexcept>

namespace weft::testing {

std::shared_ptr<const Subnet> make_subnet(Topology topology, unsigned lmc, unsigned max_op_vls) {
  Subnet subnet{.lids = LidMap(topology.ports().size()),
                .parameters = decide_port_parameters(topology, max_op_vls)};
  unsigned next = 1;
  for (const PortIndex port : topology.port_indices()) {
    if (!topology.is_end_port(port)) continue;
    LidRange range{.lmc = static_cast<std::uint8_t>(topology.node_of(port).is_switch() ? 0 : lmc)};
    range.base = static_cast<Lid>((next + range.size() - 1) / range.size() * range.size());
    subnet.lids.assign(port, range);
    topology.port(port).info.lid = range.base;
    topology.port(port).info.lmc = range.lmc;
    next = raw(range.last()) + 1;
  }
  subnet.topology = std::make_shared<const Topology>(std::move(topology));
  return std::make_shared<const Subnet>(std::move(subnet));
}

Topology activated(Topology topology) {
  for (const PortIndex port : topology.port_indices()) {
    if (topology.port(port).peer != no_port) topology.port(port).info.state = PortState::active;
  }
  return topology;
}

std::shared_ptr<const SwitchGraph> make_graph(const Blueprint& blueprint, unsigned lmc,
                                              unsigned max_op_vls) {
  return std::make_shared<const SwitchGraph>(make_subnet(survey(blueprint), lmc, max_op_vls));
}

NodeIndex node_named(const Topology& topology, std::string_view description) {
  for (const NodeIndex index : topology.node_indices()) {
    if (topology.node(index).description == description) return index;
  }
  throw std::invalid_argument(fmt::format("no node is described as {}", description));
}

PortIndex port_named(const Topology& topology, std::string_view description, PortNumber number) {
  return topology.node(node_named(topology, description)).port(number);
}

}  // namespace weft::testing
