#include "core/services/multicast/mfts.hpp"

namespace weft {
namespace {

constexpr unsigned ports_per_position = 16;
/// The blocks of one switch that one job reads back, so that joins never wait long for a write.
constexpr std::size_t most_reads = 16;

unsigned blocks_for(std::size_t mlids) { return (mlids + Mfts::block_size - 1) / Mfts::block_size; }

}  // namespace

class Mfts::BlockWriter : public NodeJob {
 public:
  explicit BlockWriter(Mfts& tables) : NodeJob(tables.graph_->subnet().topology), tables_(tables) {}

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
    table_of(node).unread.erase(slot);
    return result.ok();
  }

  Mfts& tables_;
};

class Mfts::BlockReader : public NodeJob {
 public:
  explicit BlockReader(Mfts& tables)
      : NodeJob(tables.graph_->subnet().topology), tables_(tables), slots_(tables.bound_.size()) {
    for (const SwitchIndex at : tables.graph_->switches()) {
      std::ranges::copy(tables.bound_[at]->unread | std::views::take(most_reads),
                        std::back_inserter(slots_[at]));
    }
  }

 private:
  SwitchIndex switch_of(NodeIndex node) const { return tables_.graph_->switch_of(node); }

  std::uint32_t begin_node(NodeIndex node) override {
    return switch_of(node) == no_switch ? 0 : slots_[switch_of(node)].size();
  }

  std::optional<Step> step(NodeIndex node, std::uint32_t number) override {
    const std::uint32_t slot = slots_[switch_of(node)][number];
    const unsigned positions = tables_.position_count(switch_of(node));
    return Step{topology().node(node).first_port,
                Smp::get(SmpAttribute::multicast_forwarding,
                         mft_modifier(slot / positions, slot % positions))};
  }

  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override {
    const SwitchIndex at = switch_of(node);
    const std::uint32_t slot = slots_[at][number];
    Table& table = *tables_.bound_[at];
    table.unread.erase(slot);
    const MftBlock wanted = tables_.block(at, slot / table.positions, slot % table.positions);
    if (!result.ok() || !same_bytes(result.as<MftBlock>(), wanted))
      table.due[slot] = table.any_due = true;
    return result.ok();
  }

  Mfts& tables_;
  /// By switch.
  std::vector<std::vector<std::uint32_t>> slots_;
};

class Mfts::Job : public JobSequence {
 public:
  /// A sweep does not wait for blocks to be read back.
  Job(Mfts& tables, bool in_sweep) : tables_(tables), passes_(in_sweep ? 1 : 0) {}

 private:
  std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) override {
    for (const SmpFailure& failure : failures) {
      if (failed_.insert(failure.port).second) fail(failure);
    }
    switch (passes_++) {
      case 0: return std::make_unique<BlockReader>(tables_);
      case 1: return std::make_unique<BlockWriter>(tables_);
      default: return nullptr;
    }
  }

  Mfts& tables_;
  unsigned passes_;
  std::set<PortIndex> failed_;
};

void Mfts::Table::extend(unsigned count) {
  count = std::min(count, capacity_in_blocks);
  if (count <= block_count()) return;
  due.resize(count * positions, true);
  any_due = true;
}

void Mfts::bind(std::shared_ptr<const SwitchGraph> graph, Generation generation, bool use_top) {
  graph_ = std::move(graph);
  use_top_ = use_top;
  in_sweep_ = true;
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
  if (tables_.size() == bound_.size()) return;
  std::erase_if(tables_, [this](const auto& table) {
    return graph_->topology().find_node(table.first) == no_node;
  });
}

void Mfts::set(Lid mlid, std::vector<MulticastExit> exits) {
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

void Mfts::write(Lid mlid, const Mask& mask) {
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

std::vector<MulticastEntry> Mfts::entries() const {
  std::vector<MulticastEntry> all;
  for (unsigned offset = 0; offset < masks_.size(); ++offset) {
    const Lid mlid = first_multicast_lid + offset;
    for (const Mask& mask : masks_[offset]) {
      if (all.empty() || all.back().switch_guid != mask.node || all.back().mlid != mlid)
        all.push_back({mask.node, mlid});
      for (unsigned bit = 0; bit < 16; ++bit) {
        if ((mask.ports >> bit & 1) != 0) all.back().ports.push_back(mask.position * 16 + bit);
      }
    }
  }
  return all;
}

MulticastTops Mfts::tops() const {
  MulticastTops all;
  for (const SwitchIndex at : graph_->switches()) {
    const Node& node = graph_->node(at);
    const unsigned capacity = node.switch_info.multicast_capacity;
    if (capacity == 0 ||
        !graph_->topology().has_capability(node.first_port, capability::multicast_top))
      continue;
    const Lid top = last_unicast_lid + std::min(block_count(at) * block_size, capacity);
    all.emplace_back(graph_->node_index(at), use_top_ ? top : no_lid);
  }
  return all;
}

std::shared_ptr<JobSequence> Mfts::job(std::size_t mlid_span) {
  const bool in_sweep = std::exchange(in_sweep_, false);
  bool any_due = false;
  for (const SwitchIndex at : graph_->switches()) {
    Table* table = bound_[at];
    table->extend(blocks_for(mlid_span));
    table->any_due = table->any_due && std::ranges::find(table->due, true) != table->due.end();
    any_due = any_due || table->any_due || (!in_sweep && !table->unread.empty());
  }
  return any_due ? std::make_shared<Job>(*this, in_sweep) : nullptr;
}

void Mfts::take_on_trust(std::size_t mlid_span) {
  for (Table* table : bound_) {
    table->extend(blocks_for(mlid_span));
    table->due.assign(table->due.size(), false);
  }
  doubt_all();
}

void Mfts::doubt_all() {
  for (Table* table : bound_) {
    for (std::uint32_t slot = 0; slot < table->due.size(); ++slot) table->unread.insert(slot);
  }
}

void Mfts::doubt(Guid node) {
  const auto found = tables_.find(node);
  if (found == tables_.end()) return;
  for (std::uint32_t slot = 0; slot < found->second.due.size(); ++slot)
    found->second.unread.insert(slot);
}

bool Mfts::has_unread() const {
  return std::ranges::any_of(bound_, [](const Table* table) { return !table->unread.empty(); });
}

MftBlock Mfts::block(SwitchIndex at, unsigned block, unsigned position) const {
  const Table& table = *bound_[at];
  const auto found = table.blocks.find(block * table.positions + position);
  return found == table.blocks.end() ? MftBlock{} : found->second;
}

}  // namespace weft
