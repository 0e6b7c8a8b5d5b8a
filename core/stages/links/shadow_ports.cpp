#include "core/stages/links/shadow_ports.hpp"

#include <bit>

#include "core/fabric/topology/difference.hpp"

namespace weft {

void ShadowPorts::follow(const Topology& topology) {
  const TopologyDifference difference(std::exchange(revisions_, topology.revisions()), topology);
  if (difference.renumbers()) {
    std::vector<Entry> entries(topology.ports().size());
    for (const auto [earlier, later, count] : difference.runs())
      std::copy_n(entries_.begin() + earlier, count, entries.begin() + later);
    entries_ = std::move(entries);
  }
  for (const NodeIndex node : difference.edited()) {
    for (const PortIndex port : topology.node(node).ports()) {
      const Generation since = std::max(topology.port(port).since, topology.node(node).since);
      if (difference.earlier(node) == no_node || entries_[port].since != since)
        entries_[port] = {.since = since, .owes_reregistration = true};
    }
  }
  std::erase_if(refusing_maps_, [&](const auto& each) {
    const NodeIndex node = topology.find_node(each.first);
    return node == no_node || topology.node(node).since != each.second;
  });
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
