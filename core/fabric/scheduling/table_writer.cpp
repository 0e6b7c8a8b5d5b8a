#include "core/fabric/scheduling/table_writer.hpp"

#include <algorithm>
#include <bit>

namespace weft {

void ShadowTable::Digests::set(std::uint32_t slot, std::uint64_t digest) {
  places_[slot] = 0;
  std::size_t place = std::ranges::find(values_, digest) - values_.begin();
  if (place == values_.size()) {
    if (place >= 64 && std::has_single_bit(place)) drop_unused();
    place = values_.size();
    // The slot then stays unknown, which only has it sent again.
    if (place > UINT16_MAX) return;
    values_.push_back(digest);
  }
  places_[slot] = place;
}

void ShadowTable::Digests::drop_unused() {
  const std::vector<std::uint64_t> values = std::exchange(values_, std::vector<std::uint64_t>(1));
  std::vector<std::uint16_t> moved(values.size());
  for (std::uint16_t& place : places_) {
    if (place != 0 && moved[place] == 0) {
      moved[place] = values_.size();
      values_.push_back(values[place]);
    }
    place = moved[place];
  }
}

std::uint64_t ShadowTable::digest(const Smp& smp) {
  const auto mix = [](std::uint64_t value) {
    value *= 0x9e37'79b9'7f4a'7c15;
    value ^= value >> 32;
    value *= 0xd6e8'feb8'6659'fd93;
    return value ^ value >> 29;
  };
  std::uint64_t state = mix(std::uint64_t{raw(smp.attribute)} << 32 | smp.modifier >> 16);
  for (const auto word : std::bit_cast<std::array<std::uint64_t, 8>>(smp.data))
    state = mix(state ^ word);
  return state == 0 ? 1 : state;
}

void ShadowTable::forget_refusals() {
  for (auto& [node, row] : rows_) {
    for (const std::uint32_t slot : std::exchange(row.refused, {})) row.digests.set(slot, 0);
  }
}

void ShadowTable::keep_only(const Topology& topology) {
  for (const NodeRevision& node : topology.revisions()) {
    if (node.is_gone) rows_.erase(node.guid);
  }
  // This may leave the row of a node that another has replaced. Back, it counts as rebooted.
  if (rows_.size() <= topology.nodes().size()) return;
  std::erase_if(rows_, [&](const auto& row) { return topology.find_node(row.first) == no_node; });
}

TableWriter::TableWriter(std::shared_ptr<const Topology> topology, Generation generation,
                         ShadowTable& shadow, NodeSelection nodes)
    : NodeJob(std::move(topology), std::move(nodes)),
      generation_(generation),
      shadow_(shadow),
      rows_(this->topology().node_limit()),
      checked_(rows_.size()),
      overwritten_(rows_.size()) {
  shadow_.keep_only(this->topology());
}

std::uint32_t TableWriter::begin_node(NodeIndex node) {
  const std::uint32_t count = slot_count(node);
  if (count == 0) return 0;
  ShadowTable::Row& row = shadow_.row(topology().node(node).guid());
  if (topology().node(node).since > row.generation) row.digests = {};
  if (row.digests.size() != count) row.refused.clear();
  row.digests.resize(count);
  checked_[node] = std::exchange(row.generation, generation_);
  rows_[node] = &row;
  return count;
}

std::optional<NodeJob::Step> TableWriter::step(NodeIndex node, std::uint32_t number) {
  auto& digests = rows_[node]->digests;
  const auto due = desired(node, number);
  if (due && digests[number] == ShadowTable::digest(due->smp) &&
      topology().port(due->port).since <= checked_[node]) {
    return std::nullopt;
  }
  // A slot that is left alone may belong to a port that is down and will lose its tables.
  digests.set(number, 0);
  rows_[node]->refused.erase(number);
  if (due && overwrites_later_slots(node, number)) {
    digests.forget_from(number);
    overwritten_[node] = true;
  } else if (due && overwritten_[node] && is_implied(node, number)) {
    // If that Set fails it is sent again by the next job, which then forgets this digest too.
    digests.set(number, ShadowTable::digest(due->smp));
    return std::nullopt;
  }
  return due;
}

bool TableWriter::finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) {
  if (!result.ok()) {
    if (!is_optional() || !is_refusal(result)) return false;
    if (overwrites_later_slots(node, number)) {
      rows_[node]->refuses_overwrite = true;
      return false;
    }
    rows_[node]->refused.insert(number);
  }
  // Record what was asked for, not the echo: a device may acknowledge a value and not keep it.
  rows_[node]->digests.set(number, ShadowTable::digest(desired(node, number)->smp));
  return true;
}

}  // namespace weft
