#include "core/stages/routing/jobs/flow_search.hpp"

#include <algorithm>
#include <cmath>

namespace weft {

bool is_active(const SwitchGraph& graph, const SwitchGraph::Link& link) {
  return graph.topology().port(graph.node(link.from).port(link.port)).info.state ==
         PortState::active;
}

FlowSearch::FlowSearch(const Routes& plain, const Proof& proof)
    : plain_(plain),
      graph_(*plain.graph),
      guard_(plain, proof),
      tiers_(hang_side_branches(graph_, tiers_above(graph_, guess_leaves(graph_)))),
      is_tree_(!why_no_tree(graph_, tiers_)),
      kept_(graph_.size()) {
  if (!is_tree_) tiers_.assign(graph_.size(), 0);
  forward_.labels.resize(graph_.size());
  backward_.labels.resize(graph_.size());
  for (const auto& link : graph_.links()) {
    reverses_.push_back(graph_.index_of(graph_.reverse(link)));
    is_active_.push_back(is_active(graph_, link));
  }
}

void FlowSearch::keep(const LinkPath& path) {
  for (const std::uint32_t link : path) kept_[graph_.links()[link].from] = {round_, link};
  effort_ += path.size();
}

bool FlowSearch::may_take(std::uint32_t link) const {
  const Kept& kept = kept_[graph_.links()[link].from];
  return kept.round == round_ ? kept.exit == link : is_active_[link];
}

bool FlowSearch::may_turn(std::uint32_t in, std::uint32_t out) const {
  if (in == no_link || out == no_link) return true;
  const Hops before = tiers_[graph_.links()[in].from];
  const Hops here = tiers_[graph_.links()[out].from];
  const Hops after = tiers_[graph_.links()[out].to];
  const bool is_regular = before < here ? after != here : before > here && after < here;
  return is_regular || guard_.dependencies().has_turn(in, out);
}

void FlowSearch::advance(Side& side, const Price& price) {
  const bool is_forward = &side == &forward_;
  ++side.hops;
  next_.clear();
  for (const SwitchIndex at : side.front) {
    const Label own = side.labels[at];
    effort_ += graph_.links(at).size();
    for (const auto& exit : graph_.links(at)) {
      Label& label = side.labels[exit.to];
      const bool is_new = label.search != search_;
      const std::uint32_t index = graph_.index_of(exit);
      const std::uint32_t link = is_forward ? index : reverses_[index];
      if ((!is_new && label.hops != side.hops) || !may_take(link) ||
          !(is_forward ? may_turn(own.link, link) : may_turn(link, own.link)))
        continue;
      const double total = own.price + price(link);
      if (std::isinf(total) || (!is_new && total >= label.price)) continue;
      if (is_new) next_.push_back(exit.to);
      label = {search_, side.hops, link, total};
    }
  }
  side.front.swap(next_);
}

LinkPath FlowSearch::path_through(SwitchIndex middle) const {
  LinkPath path;
  for (auto link = forward_.labels[middle].link; link != no_link;
       link = forward_.labels[graph_.links()[link].from].link)
    path.push_back(link);
  std::reverse(path.begin(), path.end());
  for (auto link = backward_.labels[middle].link; link != no_link;
       link = backward_.labels[graph_.links()[link].to].link)
    path.push_back(link);
  return path;
}

std::optional<LinkPath> FlowSearch::cheapest(const JobFlow& flow, const Price& price) {
  ++search_;
  for (const auto& [side, end] : {std::pair{&forward_, flow.from}, {&backward_, flow.to->home}}) {
    side->labels[end] = {.search = search_};
    side->front.assign(1, end);
    side->hops = 0;
  }
  while (forward_.hops + backward_.hops < flow.path.size()) {
    Side& side = forward_.hops <= backward_.hops ? forward_ : backward_;
    advance(side, price);
    std::optional<std::pair<double, SwitchIndex>> best;
    for (const SwitchIndex at : side.front) {
      const Label& first = forward_.labels[at];
      const Label& second = backward_.labels[at];
      if (first.search != second.search || !may_turn(first.link, second.link)) continue;
      if (const std::pair found{first.price + second.price, at}; !best || found < *best)
        best = found;
    }
    if (best) return path_through(best->second);
  }
  return std::nullopt;
}

std::optional<LinkPath> FlowSearch::find(const JobFlow& flow, const Price& price) {
  constexpr unsigned most_tries = 4;
  const Lid lid = flow.to->lids.base;
  for (unsigned tries = 0; tries < most_tries; ++tries) {
    auto path = cheapest(flow, price);
    const auto refused = path ? guard_.refusal_of(*path, lid, !is_tree_) : std::nullopt;
    if (!refused) return path;
    // The next try leaves that switch as it is.
    const SwitchIndex at = graph_.links()[*refused].from;
    const auto* exit = graph_.link_at(at, plain_.tables.port(at, lid));
    if (kept_[at].round == round_ || exit == nullptr) break;
    kept_[at] = {round_, graph_.index_of(*exit)};
  }
  return std::nullopt;
}

}  // namespace weft
