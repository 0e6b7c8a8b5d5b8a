#include "core/stages/routing/link_vls.hpp"

#include <numeric>

#include "core/stages/qos/qos_tables.hpp"

namespace weft {

LinkVls::LinkVls(const SwitchGraph& graph)
    : ignores_maps_(true),
      maps_(graph.links().size()),
      passing_(maps_.size(), every_sl),
      first_map_(maps_.size() + 1),
      first_group_(maps_.size()) {
  std::iota(first_map_.begin(), first_map_.end(), 0);
}

LinkVls::LinkVls(const SwitchGraph& graph, const QosTables& qos) {
  for (const auto& link : graph.links()) {
    const Node& node = graph.node(link.from);
    const PortIndex output = node.port(link.port);
    const bool per_input = qos.depends_on_input(output);
    first_group_.push_back(per_input ? groups_.size() : 0);
    add_map(qos.sl2vl(output, 0));
    for (unsigned input = 0; per_input && input <= node.info.port_count; ++input) {
      const Sl2VlMap& map = qos.sl2vl(output, input);
      const auto own = std::span(maps_).subspan(first_map_.back());
      groups_.push_back(std::ranges::find(own, map) - own.begin());
      if (groups_.back() == own.size()) add_map(map);
    }
    first_map_.push_back(maps_.size());
  }
}

bool LinkVls::agrees_with(const LinkVls& old, const SwitchGraph& old_graph,
                          const SwitchGraph& graph, const GraphChanges& changes) const {
  // On one VL, only a switch's first source has no model.
  const auto has_had_a_source = [&](SwitchIndex at) {
    return changes.earlier(at) == no_switch || !old_graph.endpoints(changes.earlier(at)).empty();
  };
  if (ignores_maps_ && old.ignores_maps_ && std::ranges::all_of(graph.switches(), has_had_a_source))
    return true;
  const auto agrees = [&](const SwitchGraph::Link& link) {
    const std::uint32_t index = graph.index_of(link);
    const std::uint32_t was = changes.earlier_link(index);
    if (was == GraphChanges::no_link) return true;
    const auto same_map = [&](PortNumber input, PortNumber old_input) {
      return same_bytes(maps_[map_of(index, input)], old.maps_[old.map_of(was, old_input)]);
    };
    const auto old_sources = old_graph.endpoints(changes.earlier(link.from));
    if (maps_of(index).size() == 1 && old.maps_of(was).size() == 1 && !old_sources.empty())
      return same_map(0, 0);
    const auto is_as_before = [&](const SwitchGraph::Link& back) {
      return changes.earlier_link(graph.index_of(back)) == GraphChanges::no_link ||
             same_map(back.port, back.port);
    };
    const auto has_a_model = [&](const SwitchGraph::Endpoint& source) {
      return std::ranges::any_of(
          old_sources, [&](const auto& each) { return same_map(source.port, each.port); });
    };
    return std::ranges::all_of(graph.links(link.from), is_as_before) &&
           std::ranges::all_of(graph.endpoints(link.from), has_a_model);
  };
  return vl_count_ == old.vl_count_ && std::ranges::all_of(graph.links(), agrees);
}

void LinkVls::add_map(const Sl2VlMap& map) {
  SlBits passing = 0;
  for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
    if (map[Sl{sl}] == drop_vl) continue;
    passing |= bit_of(Sl{sl});
    vl_count_ = std::max(vl_count_, raw(map[Sl{sl}]) + 1U);
  }
  maps_.push_back(map);
  passing_.push_back(passing);
}

}  // namespace weft
