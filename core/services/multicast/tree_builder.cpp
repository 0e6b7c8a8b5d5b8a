#include "core/services/multicast/tree_builder.hpp"

#include <deque>
#include <numeric>

#include "core/stages/routing/distances.hpp"

namespace weft {
namespace {

/// The switches with hosts whose distances decide what is central.
constexpr std::size_t most_samples = 32;
/// The roots from which a search for a tree without credit loops may start.
constexpr std::size_t most_roots = 48;

/// Lets packets pass both ways between a link and each of `others`, which leave the same switch.
bool try_branch(DependencyGraph& dependencies, const SwitchGraph& graph, std::uint32_t link,
                std::span<const std::uint32_t> others, Sl sl) {
  const auto back = [&](std::uint32_t out) {
    return graph.index_of(graph.reverse(graph.links()[out]));
  };
  return std::ranges::all_of(others, [&](std::uint32_t other) {
    return dependencies.try_add_turn(back(other), link, bit_of(sl)) &&
           dependencies.try_add_turn(back(link), other, bit_of(sl));
  });
}

}  // namespace

std::vector<SwitchIndex> TreeBuilder::Backbone::wanted_switches(bool reached) const {
  std::vector<SwitchIndex> found;
  for (SwitchIndex at = 0; at < wanted.size(); ++at) {
    if (wanted[at] && has(at) == reached) found.push_back(at);
  }
  return found;
}

void TreeBuilder::bind(std::shared_ptr<const Routes> routes, std::shared_ptr<const Proof> proof,
                       bool allow_credit_loops) {
  routes_ = std::move(routes);
  proof_ = std::move(proof);
  allow_credit_loops_ = allow_credit_loops;
  dependencies_.reset();
  whole_ = true;
  ranking_.clear();
  link_loads_.assign(graph().links().size(), 0);
  switch_loads_.assign(graph().size(), 0);
  backbones_.clear();
}

TreeBuilder::Backbone TreeBuilder::blank() const {
  Backbone backbone{.up = std::vector(graph().size(), no_link)};
  for (const SwitchIndex at : graph().switches())
    backbone.wanted.push_back(graph().host_count(at) > 0);
  return backbone;
}

TreeBuilder::Backbone TreeBuilder::carried_over(const StoredBackbone& old) const {
  const auto switch_of = [this](Guid guid) {
    const NodeIndex node = graph().topology().find_node(guid);
    return node == no_node ? no_switch : graph().switch_of(node);
  };
  Backbone backbone = blank();
  backbone.root = switch_of(old.root);
  for (const auto& [guid, port] : old.up) {
    const SwitchIndex at = switch_of(guid);
    if (at == no_switch || at == backbone.root) continue;
    if (const auto* link = graph().link_at(at, port)) backbone.up[at] = graph().index_of(*link);
  }
  return backbone;
}

StoredBackbone TreeBuilder::as_stored(const Backbone& backbone) const {
  StoredBackbone stored{graph().node(backbone.root).guid(), {}};
  for (const SwitchIndex at : graph().switches()) {
    if (backbone.up[at] != no_link)
      stored.up.emplace(graph().node(at).guid(), graph().links()[backbone.up[at]].port);
  }
  return stored;
}

MulticastLinks TreeBuilder::tree(std::span<const SwitchIndex> members, Lid mlid, Sl sl) {
  if (members.size() < 2) return {};
  const Key key{sl, raw(mlid) % backbones_per_sl};
  auto held = backbones_.find(key);
  if (held == backbones_.end() ||
      !std::ranges::all_of(members, [&](SwitchIndex at) { return held->second.wanted[at]; })) {
    Backbone old = held != backbones_.end() ? held->second : carried_over(stored_[key]);
    for (const SwitchIndex at : members) old.wanted[at] = true;
    held = backbones_.insert_or_assign(key, build(sl, old)).first;
    const Backbone& built = held->second;
    stored_[key] = as_stored(built);
    for (const SwitchIndex at : graph().switches()) {
      if (built.has(at)) ++switch_loads_[at];
      if (built.up[at] != no_link) ++link_loads_[built.up[at]];
    }
    if (auto unreached = built.wanted_switches(false); !unreached.empty())
      shortfalls_.push_back({sl, std::move(unreached)});
    whole_ = whole_ && shortfalls_.empty();
  }
  return part_of(held->second, members);
}

TreeBuilder::Backbone TreeBuilder::build(Sl sl, const Backbone& old) {
  const auto serves = [&](const Backbone& candidate) {
    return candidate.wanted_switches(false).empty() && prove(candidate, sl);
  };
  if (const auto given = from_engine(old); given && serves(*given)) return *given;
  if (old.root != no_switch) {
    if (auto repaired = shortest(old.root, old); serves(repaired)) return repaired;
    if (auto kept = trimmed(old, old); serves(kept)) return kept;
  }
  Backbone fresh = shortest(least_used_centre(), old);
  if (serves(fresh)) return fresh;
  for (const auto& [key, other] : backbones_) {
    if (auto shared = trimmed(other, old); serves(shared)) return shared;
  }
  if (!proof_->dependencies().acyclic()) return fresh;
  Backbone found = search(sl, old);
  if (!allow_credit_loops_ ||
      found.wanted_switches(false).size() <= fresh.wanted_switches(false).size())
    return found;
  shortfalls_.push_back({sl, {}});
  return fresh;
}

TreeBuilder::Backbone TreeBuilder::search(Sl sl, const Backbone& old) {
  std::vector<SwitchIndex> roots = by_centrality();
  roots.resize(std::min(roots.size(), most_roots));
  if (old.root != no_switch) roots.insert(roots.begin(), old.root);
  if (!dependencies_) dependencies_ = proof_->dependencies();
  Backbone best = old;
  best.root = roots.front();
  best.up.assign(graph().size(), no_link);
  const Backbone alone = best;
  for (const SwitchIndex root : roots) {
    const Backbone direct = shortest(root, old);
    const std::size_t cut_off = direct.wanted_switches(false).size();
    if (cut_off >= best.wanted_switches(false).size()) continue;
    if (cut_off == 0 && prove(direct, sl)) return direct;
    Backbone grown = turn_by_turn(root, old, sl);
    if (grown.wanted_switches(false).size() < best.wanted_switches(false).size())
      best = std::move(grown);
  }
  return prove(best, sl) ? best : alone;
}

bool TreeBuilder::prove(const Backbone& backbone, Sl sl) {
  if (!proof_->dependencies().acyclic()) return true;
  if (!dependencies_) dependencies_ = proof_->dependencies();
  const auto members = backbone.wanted_switches(true);
  return dependencies_->try_add_tree(part_of(backbone, members), members, sl);
}

std::optional<TreeBuilder::Backbone> TreeBuilder::from_engine(const Backbone& old) const {
  std::vector<SwitchIndex> members;
  for (const SwitchIndex at : graph().switches()) {
    if (old.wanted[at]) members.push_back(at);
  }
  const auto links = routes_->hooks->multicast_tree(members);
  if (!links) return std::nullopt;
  std::vector<bool> given(graph().links().size());
  for (const std::uint32_t link : *links)
    given[link] = given[graph().index_of(graph().reverse(graph().links()[link]))] = true;

  Backbone whole = blank();
  whole.root = members.front();
  std::vector<SwitchIndex> reached{whole.root};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const auto& link : graph().links(reached[next])) {
      if (!given[graph().index_of(link)] || whole.has(link.to)) continue;
      whole.up[link.to] = graph().index_of(graph().reverse(link));
      reached.push_back(link.to);
    }
  }
  return trimmed(whole, old);
}

TreeBuilder::Backbone TreeBuilder::shortest(SwitchIndex root, const Backbone& old) const {
  const auto hops = hops_from(graph(), std::span(&root, 1));
  Backbone backbone{root, std::vector(graph().size(), no_link), old.wanted};
  const auto cost = [&](const SwitchGraph::Link& link) {
    const std::uint32_t index = graph().index_of(link);
    return std::tuple(hops[link.to], index != old.up[link.from], !backbone.has(link.to),
                      link_loads_[index], switch_loads_[link.to]);
  };
  for (SwitchIndex at : graph().switches()) {
    if (!old.wanted[at] || hops[at] == no_way) continue;
    while (!backbone.has(at)) {
      const auto links = graph().links(at);
      const auto& link = *std::ranges::min_element(links, {}, cost);
      backbone.up[at] = graph().index_of(link);
      at = link.to;
    }
  }
  return backbone;
}

TreeBuilder::Backbone TreeBuilder::turn_by_turn(SwitchIndex root, const Backbone& old,
                                                Sl sl) const {
  // The turns of branches that lead nowhere must not stay behind.
  DependencyGraph trial = *dependencies_;
  Backbone whole{root, std::vector(graph().size(), no_link)};
  std::vector<std::vector<std::uint32_t>> branches(graph().size());
  // Links of the old tree come first, then those whose turns routes already take, then the rest.
  std::array<std::deque<std::uint32_t>, 3> frontier;
  const auto reach = [&](SwitchIndex at) {
    for (const auto& link : graph().links(at)) {
      const std::uint32_t back = graph().index_of(graph().reverse(link));
      const bool usual = at == root || trial.has_turn(back, whole.up[at]);
      const int rank = usual ? 1 : 2;
      frontier[old.up[link.to] == back ? 0 : rank].push_back(graph().index_of(link));
    }
  };
  reach(root);
  while (true) {
    auto* queue = std::ranges::find_if(frontier, [](const auto& each) { return !each.empty(); });
    if (queue == frontier.end()) return trimmed(whole, old);
    const std::uint32_t index = queue->front();
    queue->pop_front();
    const auto& link = graph().links()[index];
    if (whole.has(link.to) || !try_branch(trial, graph(), index, branches[link.from], sl)) continue;
    whole.up[link.to] = graph().index_of(graph().reverse(link));
    branches[link.from].push_back(index);
    branches[link.to].push_back(whole.up[link.to]);
    reach(link.to);
  }
}

TreeBuilder::Backbone TreeBuilder::trimmed(const Backbone& whole, const Backbone& old) const {
  Backbone backbone{whole.root, std::vector(graph().size(), no_link), old.wanted};
  std::vector<SwitchIndex> way;
  for (SwitchIndex at : graph().switches()) {
    if (!old.wanted[at]) continue;
    // After recabling, the links of an old tree may end short of its root, or run in a circle.
    for (way.clear();
         !backbone.has(at) && whole.up[at] != no_link && way.size() < graph().size();) {
      way.push_back(at);
      at = graph().links()[whole.up[at]].to;
    }
    if (!backbone.has(at)) continue;
    for (const SwitchIndex each : way) backbone.up[each] = whole.up[each];
  }
  return backbone;
}

MulticastLinks TreeBuilder::part_of(const Backbone& backbone,
                                    std::span<const SwitchIndex> members) const {
  // By switch on the way from a member to the root: how many ways end or meet there.
  std::unordered_map<SwitchIndex, unsigned> ways;
  MulticastLinks links;
  std::size_t first_way = 0;
  for (SwitchIndex at : members) {
    if (!backbone.has(at)) continue;
    const bool is_first = ways.empty();
    for (; ways[at]++ == 0 && at != backbone.root; at = graph().links()[links.back()].to)
      links.push_back(backbone.up[at]);
    if (is_first) first_way = links.size();
  }
  // Above the last meeting, the first way leads to no member.
  std::size_t needed = first_way;
  while (needed > 0 && ways[graph().links()[links[needed - 1]].to] == 1) --needed;
  links.erase(links.begin() + needed, links.begin() + first_way);
  return links;
}

const std::vector<SwitchIndex>& TreeBuilder::by_centrality() {
  if (!ranking_.empty()) return ranking_;
  std::vector<SwitchIndex> leaves;
  for (const SwitchIndex at : graph().switches()) {
    if (graph().host_count(at) > 0) leaves.push_back(at);
  }
  // By switch: the greatest distance to a sample, and the sum of them.
  std::vector<std::pair<Hops, std::uint32_t>> remoteness(graph().size());
  const std::size_t samples = std::min(leaves.size(), most_samples);
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const auto hops = hops_from(graph(), std::span(&leaves[sample * leaves.size() / samples], 1));
    for (const SwitchIndex at : graph().switches()) {
      remoteness[at] = {std::max(remoteness[at].first, hops[at]), remoteness[at].second + hops[at]};
    }
  }
  ranking_.resize(graph().size());
  std::iota(ranking_.begin(), ranking_.end(), 0);
  std::ranges::stable_sort(ranking_, {}, [&](SwitchIndex at) { return remoteness[at]; });
  const Hops radius = remoteness[ranking_.front()].first;
  centre_count_ = radius == no_way ? 1
                                   : std::ranges::count(remoteness, radius,
                                                        &std::pair<Hops, std::uint32_t>::first);
  return ranking_;
}

SwitchIndex TreeBuilder::least_used_centre() {
  const std::span<const SwitchIndex> ranking = by_centrality();
  const auto centres = ranking.first(centre_count_);
  return *std::ranges::min_element(centres, {}, [this](SwitchIndex at) {
    unsigned around = 0;
    for (const auto& link : graph().links(at)) around += switch_loads_[link.to];
    return std::pair(switch_loads_[at], around);
  });
}

}  // namespace weft
