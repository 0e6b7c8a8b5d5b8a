#include "core/stages/routing/turn_table.hpp"

namespace weft {

TurnTable::TurnTable(std::shared_ptr<const SwitchGraph> graph, unsigned vl_count)
    : graph_(std::move(graph)), vl_count_(vl_count) {
  for (const SwitchIndex at : graph_->switches()) switches_.push_back(blank(at));
}

TurnTable::TurnTable(std::shared_ptr<const SwitchGraph> graph, const TurnTable& before,
                     const GraphChanges& changes)
    : graph_(std::move(graph)), vl_count_(before.vl_count_) {
  for (const SwitchIndex at : graph_->switches()) {
    switches_.push_back(changes.is_rewired(at) ? blank(at) : before.switches_[changes.earlier(at)]);
    if (changes.is_rewired(at)) carry(at, before, changes);
  }
}

SharedBlock<std::uint16_t> TurnTable::blank(SwitchIndex at) const {
  const auto links = graph_->links(at);
  return {links.empty() ? 0 : links.back().port * vl_count_ * links.size(), 0};
}

void TurnTable::carry(SwitchIndex at, const TurnTable& before, const GraphChanges& changes) {
  const auto earlier = [&](const Link& link) -> const Link* {
    const std::uint32_t index = changes.earlier_link(graph_->index_of(link));
    return index == GraphChanges::no_link ? nullptr : &before.graph_->links()[index];
  };
  for (const Link& back : graph_->links(at)) {
    const Link& in = graph_->reverse(back);
    for (const Link& out : graph_->links(at)) {
      if (earlier(in) == nullptr || earlier(out) == nullptr) continue;
      for (unsigned vl = 0; vl < vl_count_; ++vl)
        edit(in, vl, out) = before.at(*earlier(in), vl, *earlier(out));
    }
  }
}

}  // namespace weft
