#include "core/stages/routing/tree/engines.hpp"

#include "core/base/text.hpp"
#include "core/stages/routing/preferences.hpp"
#include "core/stages/routing/proof.hpp"
#include "core/stages/routing/tree/balancer.hpp"

namespace weft {
namespace {

/// Tiers, and what the operator should know of how they came about.
struct Survey {
  Tiers tiers;
  bool from_root_file = false;
  std::optional<std::string> objection;
  std::vector<std::string> warnings;
};

Survey survey_tree(const RoutingInput& input) {
  const SwitchGraph& graph = *input.graph;
  const RoutingFiles& files = files_of(input);
  Survey survey;
  const std::vector<SwitchIndex> roots = switches_named(graph, files.roots);
  if (!roots.empty()) {
    survey.tiers = tiers_below(graph, roots);
    survey.from_root_file = true;
  } else {
    const std::vector<SwitchIndex> leaves = switches_named(graph, files.compute_nodes);
    survey.tiers = hang_side_branches(
        graph, tiers_above(graph, leaves.empty() ? guess_leaves(graph) : leaves));
  }
  if (roots.empty() && !files.roots.empty()) {
    survey.warnings.emplace_back(
        "no GUID of root_guid_file is in the fabric, so the roots were found without it");
  }
  survey.objection = why_no_tree(graph, survey.tiers);
  return survey;
}

/// The tiers of a tree, and one tier for any other fabric.
Tiers tiers_if_tree(const RoutingInput& input) {
  Survey survey = survey_tree(input);
  return survey.objection ? Tiers(input.graph->size()) : std::move(survey.tiers);
}

/// Heights that rise with `key`. Of equal switches, that with the lower ID or GUID is higher.
template <class Key>
std::vector<std::uint32_t> heights_by(const RoutingInput& input, Key key) {
  const SwitchGraph& graph = *input.graph;
  const auto& ids = files_of(input).ids;
  std::vector<SwitchIndex> order(graph.switches().begin(), graph.switches().end());
  std::ranges::stable_sort(order, std::greater{}, [&](SwitchIndex at) {
    const auto id = ids.find(graph.node(at).guid());
    return std::pair(key(at), ~(id == ids.end() ? raw(graph.node(at).guid()) : id->second));
  });
  std::vector<std::uint32_t> heights(graph.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    heights[order[place]] = order.size() - place;
  }
  return heights;
}

/// Tiers that fall away from `root`, and on other islands from their lowest switch.
Tiers tiers_around(const SwitchGraph& graph, SwitchIndex root) {
  const std::vector<SwitchIndex> islands = find_islands(graph);
  std::vector<SwitchIndex> roots{root};
  for (const SwitchIndex at : graph.switches()) {
    if (islands[at] == at && at != islands[root]) roots.push_back(at);
  }
  return tiers_below(graph, roots);
}

/// The switch that is nearest to all others.
SwitchIndex find_centre(const SwitchGraph& graph) {
  const SwitchDistances distances(graph);
  return std::ranges::min(graph.switches(), {}, [&](SwitchIndex at) {
    return std::accumulate(distances.from(at).begin(), distances.from(at).end(), std::size_t{0});
  });
}

/// The switches with the most others above them come first: from there, few detours need a second
/// turn from down to up.
std::vector<SwitchIndex> rank_hubs(const SwitchGraph& graph,
                                   std::span<const std::uint32_t> heights) {
  std::vector<SwitchIndex> hubs(graph.switches().begin(), graph.switches().end());
  std::ranges::sort(hubs, std::greater{}, [&](SwitchIndex at) { return heights[at]; });
  std::vector<double> ways_up(graph.size(), 1);
  for (const SwitchIndex at : hubs) {
    for (const SwitchIndex other : neighbours_of(graph, at)) {
      if (heights[other] > heights[at]) ways_up[at] += ways_up[other];
    }
  }
  std::ranges::stable_sort(hubs, std::greater{}, [&](SwitchIndex at) { return ways_up[at]; });
  return hubs;
}

/// With one root on each island, every switch has a way that climbs and then descends.
Routes route_from_one_root(const RoutingInput& input, Tiers tiers, SwitchIndex root) {
  const Tiers around = tiers_around(*input.graph, root);
  const WayRule rule{std::move(tiers), heights_by(input, [&](auto at) { return around[at]; })};
  Routes routes{.graph = input.graph, .tables = balance_routes(input, rule)};
  routes.notes.push_back(fmt::format("the one root is {}",
                                     input.graph->topology().name(input.graph->node_index(root))));
  return routes;
}

/// With several roots some switches need detours, and those are checked.
Routes route_up_and_down(const RoutingInput& input, WayRule rule) {
  constexpr std::size_t most_attempts = 4;
  const std::vector<SwitchIndex> hubs = rank_hubs(*input.graph, rule.heights);
  for (const SwitchIndex hub : hubs | std::views::take(most_attempts)) {
    rule.hub = hub;
    // Refining takes longest, and seldom mends a loop.
    if (hub != hubs.front() && !prove_on_one_vl({input.graph, deal_routes(input, rule)}).flawless())
      continue;
    Routes routes{.graph = input.graph, .tables = balance_routes(input, rule)};
    if (prove_on_one_vl(routes).flawless()) return routes;
  }
  Routes routes = route_from_one_root(input, std::move(rule.tiers), hubs.front());
  routes.warnings.emplace_back(
      "with several roots, the routes between switches that have no root in common would close a "
      "credit loop; one root is used instead, which may cost bandwidth");
  return routes;
}

Routes route_tree(const RoutingInput& input, const Survey& survey) {
  const auto tier_of = [&](SwitchIndex at) { return survey.tiers[at]; };
  Routes routes = route_up_and_down(input, {survey.tiers, heights_by(input, tier_of)});
  routes.notes.insert(
      routes.notes.begin(),
      fmt::format("{} {}", survey.from_root_file ? "root_guid_file gives" : "a tree with",
                  describe_tiers(survey.tiers)));
  std::ranges::copy(survey.warnings, std::back_inserter(routes.warnings));
  return routes;
}

}  // namespace

RoutingResult route_minhop(const RoutingInput& input) {
  return Routes{.graph = input.graph, .tables = balance_routes(input, {tiers_if_tree(input)})};
}

RoutingResult route_ftree(const RoutingInput& input) {
  const Survey survey = survey_tree(input);
  if (survey.objection) {
    return Refusal{fmt::format("the fabric is no tree{}: {}; use auto, updn or nue",
                               survey.from_root_file ? " under the roots of root_guid_file" : "",
                               *survey.objection)};
  }
  return route_tree(input, survey);
}

bool is_clean_tree(const RoutingInput& input) {
  return is_clean_tree(*input.graph, survey_tree(input).tiers);
}

RoutingResult route_updn(const RoutingInput& input) {
  Survey survey = survey_tree(input);
  if (survey.from_root_file || !survey.objection) return route_tree(input, survey);
  Routes routes = route_from_one_root(input, Tiers(input.graph->size()), find_centre(*input.graph));
  routes.warnings = std::move(survey.warnings);
  return routes;
}

RoutingResult route_dnup(const RoutingInput& input) {
  const SwitchGraph& graph = *input.graph;
  std::vector<SwitchIndex> with_hosts;
  std::ranges::copy_if(graph.switches(), std::back_inserter(with_hosts),
                       [&](SwitchIndex at) { return graph.host_count(at) > 0; });
  const Tiers ranks = tiers_above(graph, with_hosts);
  Tiers tiers = tiers_if_tree(input);
  const bool is_tree = std::ranges::max(tiers) > 0;
  // With one rank nothing is up or down. Only the order of ties keeps loops out, by longer paths.
  if (!is_tree && with_hosts.size() == graph.size() && input.settings.allow_credit_loops)
    return route_minhop(input);
  // Switches of one rank are ordered as the tree has them, or else towards the centre.
  const Tiers ties = is_tree ? tiers : tiers_around(graph, find_centre(graph));
  const auto key = [&](SwitchIndex at) { return std::pair(ranks[at], ties[at]); };
  return route_up_and_down(input, {std::move(tiers), heights_by(input, key)});
}

std::vector<const SwitchGraph::Endpoint*> ftree_host_order(const RoutingInput& input) {
  const std::vector<SwitchIndex> order = order_by_pod(*input.graph, survey_tree(input).tiers);
  std::vector<const SwitchGraph::Endpoint*> hosts;
  for (const DestinationClass& destinations : classify_destinations(input, order)) {
    std::ranges::copy_if(destinations.endpoints, std::back_inserter(hosts),
                         &SwitchGraph::Endpoint::is_host);
  }
  return hosts;
}

}  // namespace weft
