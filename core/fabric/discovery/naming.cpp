#include "core/fabric/discovery/naming.hpp"

#include <algorithm>

#include "core/fabric/topology/difference.hpp"

namespace weft {

std::shared_ptr<const Topology> with_names(std::shared_ptr<const Topology> topology,
                                           const NodeNames& names, const NodeRevisions& known) {
  const auto alias_of = [&](NodeIndex node) {
    const auto found = names.find(topology->node(node).guid());
    return found == names.end() ? std::string_view() : found->second;
  };
  const auto is_named = [&](NodeIndex node) {
    return topology->node(node).alias == alias_of(node);
  };
  const TopologyDifference difference(known, *topology);
  if (std::ranges::all_of(difference.edited(), is_named)) return topology;
  auto named = std::make_shared<Topology>(*topology);
  // A node that is given out for editing counts as changed in every stage.
  for (const NodeIndex node : difference.edited()) {
    if (!is_named(node)) named->node(node).alias = alias_of(node);
  }
  return named;
}

}  // namespace weft
