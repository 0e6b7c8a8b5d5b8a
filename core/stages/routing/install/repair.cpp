#include "core/stages/routing/install/repair.hpp"

#include <set>

#include "core/stages/routing/install/kept_sls.hpp"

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
  Mender(Breakage& breakage, DependencyGraph& dependencies)
      : graph_(*breakage.routes.graph),
        hooks_(*breakage.routes.hooks),
        tables_(breakage.routes.tables),
        loads_(breakage.loads),
        dependencies_(dependencies),
        marks_(graph_.size()) {}

  /// Gives routes to the switches of a gap, nearest first, and takes those off its list.
  void mend(Gap& gap, Round round) {
    gap_ = &gap;
    round_ = round;
    ++stamp_;
    std::vector<SwitchIndex> left = gap.switches;
    for (unsigned hops = 0; hops != no_way && !left.empty();) {
      unsigned next = no_way;
      const std::size_t attached =
          std::erase_if(left, [&](SwitchIndex at) { return attach(at, hops, next); });
      hops = attached > 0 ? hops + 1 : next;
    }
    std::erase_if(gap.switches, [&](SwitchIndex at) {
      if (mark(at).proven != 0) {
        ++loads_[graph_.index_of(*exit(at))];
        return true;
      }
      tables_.set(at, gap.lid, no_route);
      return false;
    });
  }

 private:
  static constexpr unsigned no_way = ~0U;

  /// What is known of a switch's route to the LID at hand.
  struct Mark {
    std::uint32_t stamp = 0;
    std::optional<unsigned> hops;
    /// The SLs for which every turn from here on is among the dependencies.
    SlBits proven = 0;
  };

  Mark& mark(SwitchIndex at) {
    if (marks_[at].stamp != stamp_) marks_[at] = {.stamp = stamp_};
    return marks_[at];
  }

  const Link* exit(SwitchIndex at) const { return graph_.link_at(at, tables_.port(at, gap_->lid)); }

  unsigned hops_from(SwitchIndex at) {
    if (at == gap_->endpoint->home) return 0;
    Mark& own = mark(at);
    if (!own.hops) {
      // Marked first, so that a forwarding loop counts as no way.
      own.hops = no_way;
      const Link* link = exit(at);
      const unsigned further = link == nullptr ? no_way : hops_from(link->to);
      if (further != no_way) own.hops = further + 1;
    }
    return *own.hops;
  }

  /// Tries the neighbours that are `hops` from the LID. It lowers `next` to that of further ones.
  bool attach(SwitchIndex at, unsigned hops, unsigned& next) {
    candidates_.clear();
    for (const Link& link : graph_.links(at)) {
      const unsigned far = hops_from(link.to);
      if (far == hops) candidates_.push_back(&link);
      if (far > hops) next = std::min(next, far);
    }
    std::ranges::sort(candidates_, {}, [&](const Link* link) {
      return std::pair{loads_[graph_.index_of(*link)], link->port};
    });
    // In the hosts' round, another switch's route is proven only once a host's passes through it.
    const bool on_trust = round_ == Round::hosts && !graph_.talks_to_hosts(at);
    const SlBits sls =
        hooks_.shapes_path_sl() ? hooks_.path_sls(graph_.node(at).first_port, gap_->lid) : every_sl;
    const auto chosen = std::ranges::find_if(candidates_, [&](const Link* link) {
      return on_trust || round_ == Round::unproven || prove_onwards(*link, sls);
    });
    if (chosen == candidates_.end()) return false;
    tables_.set(at, gap_->lid, (*chosen)->port);
    mark(at).hops = hops + 1;
    mark(at).proven = on_trust ? 0 : sls;
    return true;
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
    if (dependencies_.try_add_turn(in, out, sls)) return true;
    refused_.emplace(in, out, sls);
    return false;
  }

  const SwitchGraph& graph_;
  const RoutingHooks& hooks_;
  Lfts& tables_;
  std::vector<std::uint32_t>& loads_;
  DependencyGraph& dependencies_;
  std::vector<Mark> marks_;
  std::vector<const Link*> candidates_;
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

}  // namespace

std::optional<Repair> repair_routes(std::shared_ptr<const SwitchGraph> graph,
                                    const OldTable& old_table, const Layers* layers) {
  const std::size_t entries = graph->size() * raw(graph->subnet().lids.top());
  auto breakage = find_breakage(graph, old_table, entries / 2);
  if (!breakage) return std::nullopt;
  Routes& routes = breakage->routes;
  auto multicast = layers == nullptr ? routes.hooks : std::exchange(routes.hooks, layers->hooks);
  const auto check = [&] {
    return layers == nullptr ? prove_on_one_vl(routes) : prove(routes, layers->qos);
  };
  Proof kept = check();
  // Any other missing route runs in a circle.
  if (!kept.loop_free() || kept.between_hosts().missing_routes != count_host_routes(*breakage))
    return std::nullopt;
  const std::size_t moved = breakage->entry_count;
  if (moved == 0 && layers == nullptr) return Repair{std::move(routes), std::move(kept)};

  DependencyGraph dependencies = kept.dependencies();
  if (layers != nullptr) multicast = mend_tree(*graph, layers->old, dependencies);
  if (!multicast) return std::nullopt;
  Mender mender(*breakage, dependencies);
  for (Gap& gap : breakage->gaps) {
    if (graph->talks_to_hosts(*gap.endpoint)) mender.mend(gap, Round::hosts);
  }
  if (count_host_routes(*breakage) > 0) return std::nullopt;
  for (const Round round : {Round::known_turns, Round::switches}) {
    for (Gap& gap : breakage->gaps) mender.mend(gap, round);
  }

  std::erase_if(breakage->gaps, [](const Gap& gap) { return gap.switches.empty(); });
  const bool flawless = breakage->gaps.empty() && kept.between_all().loop.empty() &&
                        kept.between_all().missing_routes == moved;
  for (Gap& gap : breakage->gaps) mender.mend(gap, Round::unproven);
  Proof proof = flawless ? Proof(std::move(graph), {}, {}, std::move(dependencies)) : check();
  if (!proof.holds()) return std::nullopt;
  routes.hooks = std::move(multicast);
  return Repair{std::move(routes), std::move(proof), moved};
}

}  // namespace weft
