#include "core/stages/links/shadow_ports.hpp"

#include <bit>

namespace weft {

void ShadowPorts::follow(const Topology& topology) {
  std::vector<Entry> entries(topology.ports().size());
  for (const Node& node : topology.nodes()) {
    const auto [place, is_new] = places_.try_emplace(node.guid());
    const auto [first, count] =
        std::exchange(place->second, {node.first_port, node.info.port_count});
    for (const PortIndex index : node.ports()) {
      const Port& port = topology.port(index);
      const Generation since = std::max(port.since, node.since);
      const bool kept =
          !is_new && count == node.info.port_count && entries_[first + port.number].since == since;
      entries[index] =
          kept ? entries_[first + port.number] : Entry{.since = since, .owes_reregistration = true};
    }
  }
  entries_ = std::move(entries);
  std::erase_if(refusing_maps_, [&](const auto& each) {
    const NodeIndex node = topology.find_node(each.first);
    return node == no_node || topology.node(node).since != each.second;
  });
  if (places_.size() > topology.nodes().size())
    std::erase_if(places_,
                  [&](const auto& each) { return topology.find_node(each.first) == no_node; });
}

void ShadowPorts::set_all_owing(bool owing) {
  for (Entry& entry : entries_) entry.owes_reregistration = owing;
}

void ShadowPorts::forget_refusals() {
  for (Entry& entry : entries_) entry.refused_gap = 0;
}

std::uint32_t gap_between(const PortInfo& wanted, const PortInfo& held) {
  if (same_bytes(wanted, held)) return 0;
  using Words = std::array<std::uint64_t, sizeof(PortInfo) / sizeof(std::uint64_t)>;
  const auto wants = std::bit_cast<Words>(wanted);
  const auto holds = std::bit_cast<Words>(held);
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < wants.size(); ++i) {
    const std::uint64_t difference = wants[i] ^ holds[i];
    for (const std::uint64_t word : {difference, wants[i] & difference})
      digest = (digest ^ digest >> 32 ^ word) * 0x9e37'79b9'7f4a'7c15;
  }
  return std::max<std::uint32_t>(digest >> 32, 1);
}

}  // namespace weft
