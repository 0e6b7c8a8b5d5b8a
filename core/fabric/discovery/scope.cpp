#include "core/fabric/discovery/scope.hpp"

namespace weft {

void ExplorationScope::add_switch(Guid node, Look look) {
  Look& held = switches[node];
  held = std::max(held, look);
}

void ExplorationScope::add_port(const Topology& topology, PortIndex port) {
  for (const PortIndex end : {port, topology.port(port).peer}) {
    if (end == no_port) continue;
    if (topology.node_of(end).is_switch()) {
      add_switch(topology.node_of(end).guid(), Look::scan);
    } else {
      end_ports.insert(topology.port(end).guid);
    }
  }
}

void ExplorationScope::merge(const ExplorationScope& other) {
  every_switch = std::max(every_switch, other.every_switch);
  for (const auto& [node, look] : other.switches) add_switch(node, look);
  end_ports.insert(other.end_ports.begin(), other.end_ports.end());
  descriptions.insert(other.descriptions.begin(), other.descriptions.end());
}

}  // namespace weft
