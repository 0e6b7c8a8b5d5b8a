#pragma once

#include <memory>

#include "core/fabric/topology/blueprint.hpp"
#include "core/stages/routing/switch_graph.hpp"

namespace weft::testing {

/// Numbers the end ports of a topology in order, from LID 1. `lmc` applies to all but switches.
std::shared_ptr<const Subnet> make_subnet(Topology topology, unsigned lmc = 0,
                                          unsigned max_op_vls = 5);

/// The topology once all of its links are Active.
Topology activated(Topology topology);

/// The graph that an engine would be given for a blueprint.
std::shared_ptr<const SwitchGraph> make_graph(const Blueprint& blueprint, unsigned lmc = 0,
                                              unsigned max_op_vls = 5);

/// The node with this description. It throws if there is none.
NodeIndex node_named(const Topology& topology, std::string_view description);

/// A port of the node with this description.
PortIndex port_named(const Topology& topology, std::string_view description, PortNumber number);

}  // namespace weft::testing
