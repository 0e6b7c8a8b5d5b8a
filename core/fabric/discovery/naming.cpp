#include "core/fabric/discovery/naming.hpp"

#include <algorithm>

namespace weft {

std::shared_ptr<const Topology> with_names(std::shared_ptr<const Topology> topology,
                                           const NodeNames& names) {
  const auto alias_of = [&names](const Node& node) {
    const auto found = names.find(node.guid());
    return found == names.end() ? std::string_view() : found->second;
  };
  const auto is_named = [&](const Node& node) { return node.alias == alias_of(node); };
  if (std::ranges::all_of(topology->nodes(), is_named)) return topology;
  auto named = std::make_shared<Topology>(*topology);
  // A node that is given out for editing counts as changed in every stage.
  for (const NodeIndex node : named->node_indices()) {
    if (!is_named(topology->node(node))) named->node(node).alias = alias_of(topology->node(node));
  }
  return named;
}

}  // namespace weft
