#include "core/inspect/cabling/finding.hpp"

#include "core/inspect/inventory/descriptions.hpp"

namespace weft {

Finding::Site Finding::Site::of_node(const Topology& topology, NodeIndex node) {
  return {topology.node(node).label(), topology.node(node).guid()};
}

Finding::Site Finding::Site::of_port(const Topology& topology, PortIndex port) {
  const Node& node = topology.node_of(port);
  return {node.label(), node.guid(), topology.port(port).number};
}

std::string Finding::Site::brief() const {
  return brief_name(name, guid) + (port ? fmt::format("/{}", *port) : "");
}

void Finding::add_link(const Topology& topology, PortIndex port) {
  found.push_back(Site::of_port(topology, port));
  found.push_back(Site::of_port(topology, topology.port(port).peer));
  links.push_back(port);
}

std::string_view to_string(Finding::Kind kind) {
  constexpr std::array<std::string_view, Finding::kind_count> names{
      "missing", "moved", "swapped", "unexpected", "replaced", "slow", "narrow", "breaks_tiers"};
  return names[raw(kind)];
}

}  // namespace weft
