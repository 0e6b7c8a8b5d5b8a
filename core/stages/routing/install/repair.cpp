#include "core/stages/routing/install/repair.hpp"

#include <set>

#include "core/stages/routing/change_proof.hpp"
#include "core/stages/routing/install/absent_hosts.hpp"

namespace weft {
namespace {

using Gap = Breakage::Gap;
using Link = SwitchGraph::Link;

/// The routes that a round of repair is for. Those between hosts come first, so that the routes of
/// switches, which carry only management datagrams, never take a turn that they need.
/// Those of switches first keep to turns that are taken already, which need no search for a loop.
enum class Round : std::uint8_t { hosts, known_turns, switches, unproven };

class Mender {
 public:
  /// `turn_counts` may be null.
  Mender(Breakage& breakage, DependencyGraph& dependencies, TurnTable* turn_counts)
      : graph_(*breakage.routes.graph),
        hooks_(*breakage.routes.hooks),
        tables_(breakage.routes.tables),
        loads_(breakage.loads),
        dependencies_(dependencies),
        turn_counts_(turn_counts),
        marks_(graph_.size()) {}

  /// Gives routes to the switches of a gap, nearest first, and takes those off its list.
  void mend(Gap& gap, Round round) {
    round_ = round;
    if (!has_work(gap.switches)) return;
    gap_ = &gap;
    ++stamp_;
    hops_.assign(graph_.size(), uncounted);
    hops_[gap.endpoint->home] = 0;
    left_ = gap.switches;
    prefetch_routes_around(left_.front());
    for (unsigned hops = 0; hops != no_way && has_work(left_);) {
      unsigned next = no_way;
      const std::size_t attached =
          std::erase_if(left_, [&](SwitchIndex at) { return attach(at, hops, next); });
      hops = attached > 0 ? hops + 1 : next;
    }
    std::erase_if(gap.switches, [&](SwitchIndex at) {
      if (mark(at).proven != 0) {
        count_route(*exit(at));
        if ((own_sls(at) & ~mark(at).proven) != 0) passed_through_.emplace_back(&gap, at);
        return true;
      }
      tables_.set(at, gap.lid, no_route);
      return false;
    });
  }

  /// A switch without hosts keeps a route that hosts' routes pass through, though its own SLs may
  /// be others. Hosts that come to it later get those. False if any of them closes a credit loop.
  bool prove_own_sls() {
    round_ = Round::switches;
    bool all_are_proven = true;
    for (const auto& [gap, at] : passed_through_) {
      gap_ = gap;
      ++stamp_;
      all_are_proven &= prove_onwards(*exit(at), own_sls(at));
    }
    return all_are_proven;
  }

  /// Takes back the turns that were tried for routes which then went another way.
  void remove_unused_turns() {
    for (const auto& [in, out] : added_) {
      if (turn_counts_ != nullptr &&
          turn_counts_->at(graph_.links()[in], 0, graph_.links()[out]) == 0)
        dependencies_.remove_turn(in, out);
    }
  }

 private:
  static constexpr unsigned no_way = 0xfffe;
  static constexpr unsigned uncounted = 0xffff;

  /// What is known of a switch's route to the LID at hand.
  struct Mark {
    std::uint32_t stamp = 0;
    /// The SLs for which every turn from here on is among the dependencies.
    SlBits proven = 0;
    /// While it has no route: no neighbour that is still to be tried has fewer hops than this.
    unsigned next_try = 0;
    /// The least busy link to a neighbour with just that many, unless a neighbour has changed.
    const Link* best = nullptr;
    /// Whether a neighbour had no route when they were last looked at.
    bool borders_gap = false;
  };

  Mark& mark(SwitchIndex at) {
    if (marks_[at].stamp != stamp_) marks_[at] = {.stamp = stamp_};
    return marks_[at];
  }

  /// In the hosts' round, other switches get routes only for the sake of those with hosts.
  bool has_work(std::span<const SwitchIndex> switches) const {
    return std::ranges::any_of(switches, [this](SwitchIndex at) {
      return round_ != Round::hosts || graph_.talks_to_hosts(at);
    });
  }

  const Link* exit(SwitchIndex at) const { return graph_.link_at(at, tables_.port(at, gap_->lid)); }

  SlBits own_sls(SwitchIndex at) const {
    return hooks_.shapes_path_sl() ? hooks_.path_sls(graph_.node(at).first_port, gap_->lid)
                                   : every_sl;
  }

  void count_route(const Link& in) {
    ++loads_[graph_.index_of(in)];
    const Link* out = exit(in.to);
    if (out != nullptr && turn_counts_ != nullptr) ++turn_counts_->edit(in, 0, *out);
  }

  /// In a large fabric each entry misses the cache. Taken a hop at a time, the misses overlap.
  void prefetch_routes_around(SwitchIndex centre) {
    constexpr unsigned hops_in_a_tree = 4;
    front_.clear();
    for (const Link& link : graph_.links(centre)) front_.push_back(&link);
    for (unsigned hops = 0; hops < hops_in_a_tree; ++hops) {
      for (const Link* link : front_)
        __builtin_prefetch(&tables_.of(link->to).entry(raw(gap_->lid)));
      for (const Link*& link : front_) link = exit(link->to);
      std::erase(front_, nullptr);
    }
  }

  unsigned hops_from(SwitchIndex at) { return hops_[at] != uncounted ? hops_[at] : count_hops(at); }

  unsigned count_hops(SwitchIndex at) {
    // Marked first, so that a forwarding loop counts as no way.
    hops_[at] = no_way;
    const Link* link = exit(at);
    const unsigned further = link == nullptr ? no_way : hops_from(link->to);
    if (further != no_way) hops_[at] = further + 1;
    return hops_[at];
  }

  /// How busy a link would be with one more route, for its rate.
  std::uint64_t weight_of(std::uint32_t link) const {
    return (loads_[link] + 1ULL) * graph_.cost(link);
  }

  /// Tries the neighbours that are `hops` from the LID. It lowers `next` to that of further ones.
  bool attach(SwitchIndex at, unsigned hops, unsigned& next) {
    Mark& own = mark(at);
    if (own.next_try <= hops && own.best == nullptr) find_best(at, hops);
    if (own.next_try == hops) {
      // In the hosts' round, another switch's route is proven only once a host's passes through it.
      const bool on_trust = round_ == Round::hosts && !graph_.talks_to_hosts(at);
      const SlBits sls = own_sls(at);
      if (!on_trust && round_ != Round::unproven && !prove_onwards(*own.best, sls))
        own.best = prove_another(at, *own.best, sls);
      if (own.best != nullptr) {
        tables_.set(at, gap_->lid, own.best->port);
        hops_[at] = hops + 1;
        own.proven = on_trust ? 0 : sls;
        if (own.borders_gap) tell_neighbours(at, hops + 1);
        return true;
      }
      find_best(at, hops + 1);
    }
    next = std::min(next, own.next_try);
    return false;
  }

  /// Finds the least busy link to the nearest neighbours that are at least `hops` from the LID.
  void find_best(SwitchIndex at, unsigned hops) {
    // One number ranks them without a branch: by hops, then by weight, then by port.
    constexpr unsigned port_bits = 8;
    constexpr unsigned rank_bits = 40;
    std::uint64_t least = std::uint64_t{no_way} << rank_bits;
    bool borders_gap = false;
    std::uint32_t index = graph_.first_link(at);
    for (const Link& link : graph_.links(at)) {
      const unsigned far = hops_from(link.to);
      borders_gap |= far == no_way;
      least = std::min(least, std::uint64_t{far < hops ? no_way : far} << rank_bits |
                                  weight_of(index++) << port_bits | link.port);
    }
    Mark& own = mark(at);
    own.next_try = least >> rank_bits;
    own.best = graph_.link_at(at, static_cast<PortNumber>(least));
    own.borders_gap = borders_gap;
  }

  /// The least busy link that is as short a way as `refused` and closes no credit loop, or null.
  const Link* prove_another(SwitchIndex at, const Link& refused, SlBits sls) {
    const unsigned hops = hops_from(refused.to);
    candidates_.clear();
    for (const Link& link : graph_.links(at)) {
      if (&link != &refused && hops_from(link.to) == hops && !takes_a_forbidden_turn(link))
        candidates_.emplace_back(weight_of(graph_.index_of(link)), &link);
    }
    while (!candidates_.empty()) {
      const auto chosen = std::ranges::min_element(candidates_);
      if (prove_onwards(*chosen->second, sls)) return chosen->second;
      candidates_.erase(chosen);
    }
    return nullptr;
  }

  bool takes_a_forbidden_turn(const Link& in) const {
    const Link* out = round_ == Round::known_turns ? exit(in.to) : nullptr;
    return out != nullptr && !dependencies_.has_turn(graph_.index_of(in), graph_.index_of(*out));
  }

  void tell_neighbours(SwitchIndex at, unsigned hops) {
    for (const Link& link : graph_.links(at)) {
      // A mark with an old stamp is cleared before it is read.
      Mark& other = marks_[link.to];
      if (other.next_try < hops) continue;
      other.next_try = hops;
      other.best = nullptr;
    }
  }

  bool prove_onwards(const Link& in, SlBits sls) {
    const Link* out = exit(in.to);
    if (out == nullptr) return true;
    if (!allow_turn(graph_.index_of(in), graph_.index_of(*out), sls)) return false;
    Mark& next = mark(in.to);
    if ((sls & ~next.proven) != 0 && !prove_onwards(*out, sls)) return false;
    next.proven |= sls;
    return true;
  }

  /// Dependencies only grow, so a turn that has closed a loop once always will.
  bool allow_turn(std::uint32_t in, std::uint32_t out, SlBits sls) {
    const bool known = dependencies_.has_turn(in, out);
    if (known && !hooks_.shapes_path_sl()) return true;
    if ((round_ == Round::known_turns && !known) || refused_.contains({in, out, sls})) return false;
    if (!dependencies_.try_add_turn(in, out, sls)) {
      refused_.emplace(in, out, sls);
      return false;
    }
    if (!known) added_.emplace_back(in, out);
    return true;
  }

  const SwitchGraph& graph_;
  const RoutingHooks& hooks_;
  Lfts& tables_;
  std::vector<std::uint32_t>& loads_;
  DependencyGraph& dependencies_;
  TurnTable* turn_counts_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> added_;
  /// The routes that are proven only for the SLs of other switches.
  std::vector<std::pair<const Gap*, SwitchIndex>> passed_through_;
  std::vector<Mark> marks_;
  /// By switch: the length of its route to the LID at hand.
  std::vector<std::uint16_t> hops_;
  std::vector<SwitchIndex> left_;
  std::vector<const Link*> front_;
  std::vector<std::pair<std::uint64_t, const Link*>> candidates_;
  std::set<std::tuple<std::uint32_t, std::uint32_t, SlBits>> refused_;
  std::uint32_t stamp_ = 0;
  const Gap* gap_ = nullptr;
  Round round_ = Round::hosts;
};

/// The routes between hosts that the gaps stand for.
std::uint64_t count_host_routes(const Breakage& breakage) {
  const SwitchGraph& graph = *breakage.routes.graph;
  std::uint64_t count = 0;
  for (const Gap& gap : breakage.gaps) {
    if (!graph.talks_to_hosts(*gap.endpoint)) continue;
    count += std::ranges::count_if(gap.switches,
                                   [&](SwitchIndex at) { return graph.talks_to_hosts(at); });
  }
  return count;
}

/// Gives multicast one tree through all switches, of which each group takes its part.
class WholeTree final : public RoutingHooks {
 public:
  explicit WholeTree(MulticastLinks links) : links_(std::move(links)) {}
  std::optional<MulticastLinks> multicast_tree(
      std::span<const SwitchIndex> /*members*/) const override {
    return links_;
  }

 private:
  MulticastLinks links_;
};

/// Joins again what is left of the old multicast tree, and enters its turns before new routes can
/// take the room. Null if no link can join two of its parts without a credit loop.
std::shared_ptr<const RoutingHooks> mend_tree(const SwitchGraph& graph, const Routes& old,
                                              DependencyGraph& dependencies) {
  const std::vector<SwitchIndex> all(graph.switches().begin(), graph.switches().end());
  const std::vector<SwitchIndex> all_old(old.graph->switches().begin(),
                                         old.graph->switches().end());
  std::vector<SwitchIndex> parts = all;
  MulticastLinks tree;
  const auto join = [&](const Link& link) {
    std::ranges::replace(parts, SwitchIndex{parts[link.to]}, SwitchIndex{parts[link.from]});
  };
  for (const std::uint32_t index : old.hooks->multicast_tree(all_old).value_or(MulticastLinks{})) {
    const Link& was = old.graph->links()[index];
    const SwitchIndex at = find_switch(graph, old.graph->node(was.from).guid());
    const Link* link = at == no_switch ? nullptr : graph.link_at(at, was.port);
    if (link == nullptr || parts[link->from] == parts[link->to]) continue;
    tree.push_back(graph.index_of(*link));
    join(*link);
  }
  if (!dependencies.try_add_tree(tree, all, Sl{0})) return nullptr;
  for (const Link& link : graph.links()) {
    if (link.from > link.to || parts[link.from] == parts[link.to]) continue;
    tree.push_back(graph.index_of(link));
    if (dependencies.try_add_tree(tree, all, Sl{0})) {
      join(link);
    } else {
      tree.pop_back();
    }
  }
  const auto is_cut = [&](const Link& link) { return parts[link.from] != parts[link.to]; };
  if (std::ranges::any_of(graph.links(), is_cut)) return nullptr;
  return std::make_shared<WholeTree>(std::move(tree));
}

Proof prove_in_full(const Routes& routes, const Layers* layers) {
  return layers == nullptr ? prove_on_one_vl(routes) : prove(routes, layers->qos);
}

/// What is proven of the routes that a breakage has left.
struct KeptRoutes {
  DependencyGraph dependencies;
  /// Only on one VL.
  std::optional<TurnTable> turn_counts;
  /// All of them arrive, and they have no credit loop.
  bool is_flawless = true;

  /// Takes out the turn after a switch's old entry.
  void remove(const SwitchGraph& graph, const Routes& old, const GraphChanges& changes,
              SwitchIndex at, Lid lid) {
    const auto old_exit = [&](SwitchIndex from) -> const Link* {
      if (changes.earlier(from) == no_switch) return nullptr;
      const Link* link = graph.link_at(from, old.tables.port(changes.earlier(from), lid));
      const bool stayed =
          link != nullptr && changes.earlier_link(graph.index_of(*link)) != GraphChanges::no_link;
      return stayed ? link : nullptr;
    };
    const Link* in = old_exit(at);
    const Link* out = in == nullptr ? nullptr : old_exit(in->to);
    if (out != nullptr && --turn_counts->edit(*in, 0, *out) == 0)
      dependencies.remove_turn(graph.index_of(*in), graph.index_of(*out));
  }
};

std::optional<Repair> mend(Breakage breakage, KeptRoutes kept, const Layers* layers) {
  Routes& routes = breakage.routes;
  const SwitchGraph& graph = *routes.graph;
  auto multicast = routes.hooks;
  if (layers != nullptr) multicast = mend_tree(graph, layers->old, kept.dependencies);
  if (!multicast) return std::nullopt;
  Mender mender(breakage, kept.dependencies, kept.turn_counts ? &*kept.turn_counts : nullptr);
  for (Gap& gap : breakage.gaps) {
    if (graph.talks_to_hosts(*gap.endpoint)) mender.mend(gap, Round::hosts);
  }
  if (count_host_routes(breakage) > 0) return std::nullopt;
  for (const Round round : {Round::known_turns, Round::switches}) {
    for (Gap& gap : breakage.gaps) mender.mend(gap, round);
  }
  kept.is_flawless &= mender.prove_own_sls();
  mender.remove_unused_turns();

  std::erase_if(breakage.gaps, [](const Gap& gap) { return gap.switches.empty(); });
  const bool flawless = breakage.gaps.empty() && kept.is_flawless;
  for (Gap& gap : breakage.gaps) mender.mend(gap, Round::unproven);
  std::optional<RouteCounts> counts;
  if (kept.turn_counts)
    counts = RouteCounts{std::move(breakage.loads), std::move(*kept.turn_counts)};
  Proof proof = flawless
                    ? Proof(routes.graph, {}, {}, std::move(kept.dependencies), std::move(counts))
                    : prove_in_full(routes, layers);
  if (!proof.holds()) return std::nullopt;
  routes.hooks = std::move(multicast);
  return Repair{std::move(routes), std::move(proof), breakage.entry_count};
}

/// On one VL, a host's routes are those of its switch's own port.
bool covers_every_possible_host(const Proof& proof, const SwitchGraph& graph) {
  const auto has_own_lid = [&](SwitchIndex at) {
    return graph.endpoints(at).size() > graph.host_count(at);
  };
  return proof.dependencies().vls().ignores_maps() &&
         std::ranges::all_of(graph.switches(), has_own_lid);
}

std::vector<std::uint32_t> loads_of(const Routes& routes) {
  std::vector<std::uint32_t> loads(routes.graph->links().size());
  for (const SwitchIndex at : routes.graph->switches())
    count_loads(*routes.graph, at, routes.tables.row(at), loads);
  return loads;
}

}  // namespace

std::optional<Repair> repair_routes(std::shared_ptr<const SwitchGraph> graph,
                                    const OldTable& old_table, const Layers* layers) {
  auto breakage = find_breakage(std::move(graph), old_table);
  if (!breakage) return std::nullopt;
  if (layers != nullptr) breakage->routes.hooks = layers->hooks;
  Proof proof = prove_in_full(breakage->routes, layers);
  // Any other missing route runs in a circle.
  if (!proof.loop_free() || proof.between_hosts().missing_routes != count_host_routes(*breakage))
    return std::nullopt;
  const std::size_t moved = breakage->entry_count;
  if (moved == 0 && layers == nullptr) return Repair{std::move(breakage->routes), std::move(proof)};

  const Proof::Findings& all = proof.between_all();
  KeptRoutes kept{proof.dependencies(), {}, all.loop.empty() && all.missing_routes == moved};
  if (layers == nullptr && proof.counts()) kept.turn_counts = proof.counts()->by_turn;
  return mend(std::move(*breakage), std::move(kept), layers);
}

std::optional<Repair> repair_changes(const std::shared_ptr<const SwitchGraph>& graph,
                                     const Routes& old, const Proof& proof, const Layers* layers) {
  if ((layers == nullptr && !proof.counts()) || !can_build_on(proof, *old.graph))
    return std::nullopt;
  if (layers == nullptr && covers_every_possible_host(proof, *old.graph)) {
    if (auto tables = tables_after_reboots(old, *graph))
      return Repair{{.graph = graph, .tables = std::move(*tables)}, proof};
  }
  const GraphChanges changes(*old.graph, *graph);
  auto dependencies = proof.dependencies().carried_to(
      graph,
      layers == nullptr ? std::make_shared<LinkVls>(*graph)
                        : std::make_shared<LinkVls>(*graph, layers->qos),
      changes);
  if (!dependencies) return std::nullopt;
  auto breakage =
      find_breakage(graph, old, changes, proof.counts() ? proof.counts()->by_link : loads_of(old));
  if (!breakage) return std::nullopt;

  KeptRoutes kept{std::move(*dependencies)};
  if (layers != nullptr) {
    breakage->routes.hooks = layers->hooks;
    return mend(std::move(*breakage), std::move(kept), layers);
  }
  kept.turn_counts.emplace(graph, proof.counts()->by_turn, changes);
  for (const Gap& gap : breakage->gaps) {
    for (const SwitchIndex at : gap.switches) kept.remove(*graph, old, changes, at, gap.lid);
  }
  for (const Lid lid : breakage->dropped) {
    for (const SwitchIndex at : graph->switches()) kept.remove(*graph, old, changes, at, lid);
  }
  return mend(std::move(*breakage), std::move(kept), nullptr);
}

}  // namespace weft
