#include "core/stages/policy/qos_setup.hpp"

#include <algorithm>

namespace weft {
namespace {

/// The input or the output ports that an `sl2vl-scope` takes.
class SideFilter {
 public:
  SideFilter(const Sl2VlScope::Side& side, const Topology& topology, const GroupFinder& finder)
      : side_(side), topology_(topology), far_ends_(finder.ports(side.across)) {}

  bool takes_all() const {
    static const RangeSet every_number({{0, no_route - 1}});
    return (side_.numbers.empty() && side_.across.empty()) || side_.numbers.covers(every_number);
  }
  bool takes(PortIndex index) const {
    const Port& port = topology_.port(index);
    return takes_all() || side_.numbers.contains(port.number) ||
           std::ranges::binary_search(far_ends_, port.peer);
  }

 private:
  const Sl2VlScope::Side& side_;
  const Topology& topology_;
  std::vector<PortIndex> far_ends_;
};

/// False if the scope selects no port.
bool apply(const VlArbScope& scope, const Topology& topology, const GroupFinder& finder,
           QosOverrides& overrides) {
  std::vector<PortIndex> ports = finder.ports(scope.groups);
  for (const PortIndex far_end : finder.ports(scope.across)) {
    if (const PortIndex port = topology.port(far_end).peer; port != no_port) ports.push_back(port);
  }
  for (const PortIndex port : ports) {
    PortQosOverride& own = overrides[port];
    if (scope.high_limit) own.high_limit = scope.high_limit;
    if (scope.high) own.vlarb_high = scope.high;
    if (scope.low) own.vlarb_low = scope.low;
  }
  return !ports.empty();
}

bool apply(const Sl2VlScope& scope, const Topology& topology, const GroupFinder& finder,
           QosOverrides& overrides) {
  std::vector<PortIndex> outputs = finder.ports(scope.groups);
  if (scope.groups.empty()) {
    std::ranges::copy_if(topology.port_indices(), std::back_inserter(outputs),
                         [&](PortIndex port) { return topology.port(port).seen; });
  }
  const SideFilter from(scope.from, topology, finder);
  const SideFilter to(scope.to, topology, finder);
  bool selected = false;
  for (const PortIndex output : outputs) {
    if (!to.takes(output)) continue;
    const Node& node = topology.node_of(output);
    // All that an adapter or a router sends comes from its input 0.
    if (from.takes_all() || (!node.is_switch() && from.takes(node.first_port))) {
      overrides[output].sl2vl_of_any_input = scope.map;
      overrides[output].sl2vl.clear();
      selected = true;
    } else if (node.is_switch()) {
      for (const PortIndex input : node.ports()) {
        if (!from.takes(input)) continue;
        overrides[output].sl2vl[topology.port(input).number] = scope.map;
        selected = true;
      }
    }
  }
  return selected;
}

}  // namespace

QosOverrides apply_scopes(const QosPolicy& policy, const Topology& topology,
                          const GroupFinder& finder, Diagnostics& diagnostics) {
  QosOverrides overrides;
  const auto apply_all = [&](const auto& scopes) {
    for (const auto& scope : scopes) {
      if (!apply(scope, topology, finder, overrides))
        diagnostics.warning(scope.where, "this scope selects no port of the fabric");
    }
  };
  apply_all(policy.vlarb_scopes);
  apply_all(policy.sl2vl_scopes);
  return overrides;
}

}  // namespace weft
