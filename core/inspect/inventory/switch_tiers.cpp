#include "core/inspect/inventory/switch_tiers.hpp"

#include "core/fabric/topology/aggregation_node.hpp"

namespace weft {
namespace {

/// A graph takes a port for a host if it has a LID, and does not care which. It takes every cable
/// for usable.
std::shared_ptr<const Subnet> as_cabled(const Topology& topology) {
  Subnet subnet{
      .topology = {std::shared_ptr<void>(), &topology},
      .lids = LidMap(topology.ports().size()),
      .parameters = SharedArray<PortParameters>(topology.ports().size(), {.usable = true})};
  for (const PortIndex port : topology.port_indices()) {
    if (is_host_port(topology, port)) subnet.lids.assign(port, {Lid{1}});
  }
  return std::make_shared<const Subnet>(std::move(subnet));
}

/// Routing takes a leaf that is cabled to another for a spine. One that is as full as that is not.
std::vector<SwitchIndex> leaves_with_their_equals(const SwitchGraph& graph) {
  std::vector<SwitchIndex> leaves = guess_leaves(graph);
  std::vector<std::uint32_t> counts;
  counts.reserve(leaves.size());
  for (const SwitchIndex leaf : leaves) counts.push_back(graph.host_count(leaf));
  if (counts.empty()) return leaves;
  std::ranges::sort(counts);
  const std::uint32_t usual = counts[counts.size() / 2];
  for (const SwitchIndex at : graph.switches()) {
    if (2 * graph.host_count(at) > usual && std::ranges::count(leaves, at) == 0)
      leaves.push_back(at);
  }
  return leaves;
}

/// A stray cable pulls a switch down towards the leaves, where most of its links run sideways.
void lift_pulled_switches(const SwitchGraph& graph, Tiers& tiers) {
  for (const SwitchIndex at : graph.switches()) {
    const auto links = graph.links(at);
    const std::size_t sideways =
        std::ranges::count(links, tiers[at], [&](const auto& link) { return tiers[link.to]; });
    if (tiers[at] > 0 && 2 * sideways > links.size())
      tiers[at] += tiers[at] == 1 && graph.host_count(at) > 0 ? -1 : 1;
  }
}

}  // namespace

SwitchTiers::SwitchTiers(const Topology& topology) : graph(as_cabled(topology)) {
  if (graph.size() == 0) return;
  tiers = tiers_above(graph, leaves_with_their_equals(graph));
  lift_pulled_switches(graph, tiers);
  tiers = hang_side_branches(graph, tiers);
  is_tree = graph.size() == 1 || !why_no_tree(graph, tiers);
}

std::optional<unsigned> SwitchTiers::of(NodeIndex node) const {
  if (!is_tree || graph.switch_of(node) == no_switch) return std::nullopt;
  return tiers[graph.switch_of(node)];
}

}  // namespace weft
