#include "core/multicast/multicast_tables.hpp"

namespace weft {
namespace {

constexpr unsigned ports_per_position = 16;

unsigned blocks_for(std::size_t mlids) {
  return (mlids + MulticastTables::block_size - 1) / MulticastTables::block_size;
}

}  // namespace

class MulticastTables::Writer : public NodeJob {
 public:
  explicit Writer(MulticastTables& tables)
      : NodeJob(tables.graph_->subnet().topology), tables_(tables) {}

 private:
  SwitchIndex switch_of(NodeIndex node) const { return tables_.graph_->switch_of(node); }
  Table& table_of(NodeIndex node) const { return *tables_.bound_[switch_of(node)]; }

  std::uint32_t begin_node(NodeIndex node) override {
    return switch_of(node) != no_switch && table_of(node).any_due ? table_of(node).due.size() : 0;
  }

  std::optional<Step> step(NodeIndex node, std::uint32_t slot) override {
    const Table& table = table_of(node);
    if (!table.due[slot]) return std::nullopt;
    const unsigned block = slot / table.positions;
    const unsigned position = slot % table.positions;
    return Step{topology().node(node).first_port,
                Smp::set(SmpAttribute::multicast_forwarding, mft_modifier(block, position),
                         tables_.block(switch_of(node), block, position))};
  }

  bool finish_step(NodeIndex node, std::uint32_t slot, const SmpResult& result) override {
    table_of(node).due[slot] = !result.ok();
    return result.ok();
  }

  MulticastTables& tables_;
};

void MulticastTables::Table::extend(unsigned count) {
  count = std::min(count, capacity_in_blocks);
  if (count <= block_count()) return;
  due.resize(count * positions, true);
  any_due = true;
}

void MulticastTables::bind(std::shared_ptr<const SwitchGraph> graph, Generation generation) {
  graph_ = std::move(graph);
  std::erase_if(tables_, [this](const auto& table) {
    return graph_->topology().find_node(table.first) == no_node;
  });
  bound_.clear();
  for (const SwitchIndex at : graph_->switches()) {
    const Node& node = graph_->node(at);
    const auto [place, is_new] = tables_.try_emplace(node.guid());
    Table& table = place->second;
    if (is_new) table.positions = node.info.port_count / ports_per_position + 1;
    table.capacity_in_blocks = blocks_for(node.switch_info.multicast_capacity);
    if (node.since > std::exchange(table.generation, generation)) {
      table.due.assign(table.due.size(), true);
      table.any_due = true;
    }
    bound_.push_back(&table);
  }
}

void MulticastTables::set(Lid mlid, std::vector<MulticastExit> exits) {
  // Switches are numbered in the order of their GUIDs, so the masks come out in order too.
  std::ranges::sort(exits);
  std::vector<Mask> masks;
  for (const auto [at, port] : exits) {
    const Mask empty{graph_->node(at).guid(), static_cast<std::uint8_t>(port / ports_per_position)};
    if (masks.empty() || masks.back() < empty) masks.push_back(empty);
    masks.back().ports |= 1U << port % ports_per_position;
  }
  masks_.resize(std::max(masks_.size(), offset_of(mlid) + 1));
  auto& held = masks_[offset_of(mlid)];
  const auto place = [](const Mask& mask) { return std::pair(mask.node, mask.position); };
  std::vector<Mask> gone;
  std::vector<Mask> changed;
  std::ranges::set_difference(held, masks, std::back_inserter(gone), {}, place, place);
  std::ranges::set_difference(masks, held, std::back_inserter(changed));
  for (const Mask& mask : gone) write(mlid, {mask.node, mask.position, 0});
  for (const Mask& mask : changed) write(mlid, mask);
  held = std::move(masks);
  while (!masks_.empty() && masks_.back().empty()) masks_.pop_back();
}

void MulticastTables::write(Lid mlid, const Mask& mask) {
  const auto found = tables_.find(mask.node);
  if (found == tables_.end()) return;
  Table& table = found->second;
  const unsigned number = offset_of(mlid) / block_size;
  table.extend(number + 1);
  if (number >= table.block_count() || mask.position >= table.positions) return;
  const std::uint32_t slot = number * table.positions + mask.position;
  MftBlock& block = table.blocks[slot];
  block[offset_of(mlid) % block_size] = mask.ports;
  if (same_bytes(block, MftBlock{})) table.blocks.erase(slot);
  table.due[slot] = table.any_due = true;
}

std::shared_ptr<NodeJob> MulticastTables::job(std::size_t mlid_span) {
  bool any_due = false;
  for (Table* table : bound_) {
    table->extend(blocks_for(mlid_span));
    table->any_due = table->any_due && std::ranges::find(table->due, true) != table->due.end();
    any_due = any_due || table->any_due;
  }
  return any_due ? std::make_shared<Writer>(*this) : nullptr;
}

MftBlock MulticastTables::block(SwitchIndex at, unsigned block, unsigned position) const {
  const Table& table = *bound_[at];
  const auto found = table.blocks.find(block * table.positions + position);
  return found == table.blocks.end() ? MftBlock{} : found->second;
}

}  // namespace weft
