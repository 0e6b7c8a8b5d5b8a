#include "core/stages/routing/install/shadow_lfts.hpp"

namespace weft {

void ShadowLfts::follow(const Topology& topology, Lid top, Generation generation) {
  const std::size_t blocks = raw(top) / sizeof(LftBlock) + 1;
  for (const NodeIndex index : topology.switches()) {
    const Node& node = topology.node(index);
    const auto [place, is_new] = tables_.try_emplace(node.guid());
    Table& table = place->second;
    if (is_new || node.since > table.generation) {
      const auto is_active = [&](PortIndex port) {
        return topology.port(port).info.state == PortState::active;
      };
      table = {};
      table.live = std::ranges::any_of(node.ports() | std::views::drop(1), is_active);
    }
    table.generation = generation;
    table.resize(blocks);
  }
  if (tables_.size() == topology.switches().size()) return;
  std::erase_if(tables_,
                [&](const auto& each) { return topology.find_node(each.first) == no_node; });
}

LftReader::LftReader(const std::shared_ptr<const Topology>& topology, ShadowLfts& shadow,
                     std::vector<NodeIndex> audited)
    : NodeJob(topology, NodeSelection::switches_of(*topology)),
      shadow_(shadow),
      audited_(std::move(audited)) {
  std::ranges::sort(audited_);
}

std::uint32_t LftReader::begin_node(NodeIndex node) {
  ShadowLfts::Table& table = shadow_.table(topology().node(node).guid());
  const bool due = std::exchange(table.live, false) || std::ranges::binary_search(audited_, node);
  return due ? table.block_count() : 0;
}

std::optional<NodeJob::Step> LftReader::step(NodeIndex node, std::uint32_t number) {
  return Step{topology().node(node).first_port, Smp::get(SmpAttribute::linear_forwarding, number)};
}

bool LftReader::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  if (!result.ok()) return false;
  ShadowLfts::Table& table = shadow_.table(topology().node(node).guid());
  if (table.is_known(number) && !same_block(table.block(number), result.smp.data))
    differing_.insert(node);
  table.learn(number, result.smp.data);
  return true;
}

}  // namespace weft
