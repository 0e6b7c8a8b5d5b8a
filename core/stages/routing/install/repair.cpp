#include "core/stages/routing/install/repair.hpp"

#include <set>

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
      if (mark(at).proven) {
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
    /// Every turn from here on is among the dependencies.
    bool proven = false;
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
    const bool on_trust = round_ == Round::hosts && graph_.host_count(at) == 0;
    const auto chosen = std::ranges::find_if(candidates_, [&](const Link* link) {
      return on_trust || round_ == Round::unproven || prove_onwards(*link);
    });
    if (chosen == candidates_.end()) return false;
    tables_.set(at, gap_->lid, (*chosen)->port);
    mark(at).hops = hops + 1;
    mark(at).proven = !on_trust;
    return true;
  }

  bool prove_onwards(const Link& in) {
    const Link* out = exit(in.to);
    if (out == nullptr) return true;
    if (!allow_turn(graph_.index_of(in), graph_.index_of(*out))) return false;
    Mark& next = mark(in.to);
    if (!next.proven) next.proven = prove_onwards(*out);
    return next.proven;
  }

  /// Dependencies only grow, so a turn that has closed a loop once always will.
  bool allow_turn(std::uint32_t in, std::uint32_t out) {
    if (dependencies_.has_turn(in, out)) return true;
    if (round_ == Round::known_turns || refused_.contains({in, out})) return false;
    if (dependencies_.try_add_turn(in, out)) return true;
    refused_.emplace(in, out);
    return false;
  }

  const SwitchGraph& graph_;
  Lfts& tables_;
  std::vector<std::uint32_t>& loads_;
  DependencyGraph& dependencies_;
  std::vector<Mark> marks_;
  std::vector<const Link*> candidates_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> refused_;
  std::uint32_t stamp_ = 0;
  const Gap* gap_ = nullptr;
  Round round_ = Round::hosts;
};

/// The routes between hosts that the gaps stand for.
std::uint64_t count_host_routes(const Breakage& breakage) {
  std::uint64_t count = 0;
  for (const Gap& gap : breakage.gaps) {
    if (!gap.endpoint->is_host()) continue;
    count += std::ranges::count_if(
        gap.switches, [&](SwitchIndex at) { return breakage.routes.graph->host_count(at) > 0; });
  }
  return count;
}

}  // namespace

std::optional<Repair> repair_routes(std::shared_ptr<const SwitchGraph> graph,
                                    const OldTable& old_table) {
  const std::size_t entries = graph->size() * raw(graph->subnet().lids.top());
  auto breakage = find_breakage(graph, old_table, entries / 2);
  if (!breakage) return std::nullopt;
  Proof kept = prove_on_one_vl(breakage->routes);
  // Any other missing route runs in a circle.
  if (!kept.loop_free() || kept.between_hosts().missing_routes != count_host_routes(*breakage))
    return std::nullopt;
  const std::size_t moved = breakage->entry_count;
  if (moved == 0) return Repair{std::move(breakage->routes), std::move(kept)};

  DependencyGraph dependencies = kept.dependencies();
  Mender mender(*breakage, dependencies);
  for (Gap& gap : breakage->gaps) {
    if (gap.endpoint->is_host()) mender.mend(gap, Round::hosts);
  }
  if (count_host_routes(*breakage) > 0) return std::nullopt;
  for (const Round round : {Round::known_turns, Round::switches}) {
    for (Gap& gap : breakage->gaps) mender.mend(gap, round);
  }

  std::erase_if(breakage->gaps, [](const Gap& gap) { return gap.switches.empty(); });
  const bool flawless = breakage->gaps.empty() && kept.between_all().loop.empty() &&
                        kept.between_all().missing_routes == moved;
  for (Gap& gap : breakage->gaps) mender.mend(gap, Round::unproven);
  Proof proof = flawless ? Proof(std::move(graph), {}, {}, std::move(dependencies))
                         : prove_on_one_vl(breakage->routes);
  if (!proof.holds()) return std::nullopt;
  return Repair{std::move(breakage->routes), std::move(proof), moved};
}

}  // namespace weft
