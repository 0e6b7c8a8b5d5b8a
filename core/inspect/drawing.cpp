#include "core/inspect/drawing.hpp"

#include "core/inspect/inventory/descriptions.hpp"

namespace weft {
namespace {

/// Orders a row by where its switches' neighbours are in the row below, so that few links cross.
void follow_row_below(const SwitchGraph& graph, std::vector<SwitchIndex>& row,
                      const std::vector<SwitchIndex>& below) {
  std::vector<double> sums(graph.size());
  std::vector<unsigned> counts(graph.size());
  for (std::size_t place = 0; place < below.size(); ++place) {
    for (const auto& link : graph.links(below[place])) {
      sums[link.to] += place;
      ++counts[link.to];
    }
  }
  std::ranges::stable_sort(row, {},
                           [&](SwitchIndex at) { return sums[at] / std::max(counts[at], 1U); });
}

}  // namespace

Drawing draw(const Topology& topology) {
  const SwitchTiers found(topology);
  const SwitchGraph& graph = found.graph;
  if (graph.size() == 0) return {};

  Tiers tiers = found.tiers;
  Drawing drawing{.is_tree = found.is_tree};
  if (!drawing.is_tree) {
    const SwitchIndex home = graph.home_of(topology.sm_port());
    tiers = tiers_above(graph, std::array{home == no_switch ? 0 : home});
  }
  std::vector<std::vector<SwitchIndex>> rows(std::ranges::max(tiers) + 1);
  const std::vector<SwitchIndex> all(graph.switches().begin(), graph.switches().end());
  for (const SwitchIndex at : drawing.is_tree ? order_by_pod(graph, tiers) : all)
    rows[tiers[at]].push_back(at);
  for (std::size_t tier = 0; tier < rows.size(); ++tier) {
    if (tier > 0 && !drawing.is_tree) follow_row_below(graph, rows[tier], rows[tier - 1]);
    if (rows[tier].empty()) continue;
    auto& row = drawing.rows.emplace_back();
    for (const SwitchIndex at : rows[tier]) row.push_back(graph.node_index(at));
    if (!drawing.is_tree) continue;
    std::ranges::stable_sort(row, in_natural_order, [&](NodeIndex node) {
      return short_name(topology.node(node).label());
    });
  }
  return drawing;
}

}  // namespace weft
