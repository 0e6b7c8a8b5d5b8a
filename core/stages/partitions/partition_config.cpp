#include "core/stages/partitions/partition_config.hpp"

#include <algorithm>

namespace weft {

bool selects(PortSelector selector, const Topology& topology, PortIndex end_port) {
  const NodeType type = topology.node_of(end_port).info.type;
  switch (selector) {
    case PortSelector::all: return true;
    case PortSelector::adapters: return type == NodeType::adapter;
    case PortSelector::switches: return type == NodeType::switch_node;
    case PortSelector::routers: return type == NodeType::router;
    case PortSelector::self: return end_port == topology.sm_port();
    case PortSelector::guid: break;
  }
  return false;
}

DeclaredGroup broadcast_group(PKey pkey, std::uint8_t scope) {
  // RFC 4391: ff1S:401b:PKEY::ffff:ffff.
  const PKey full = full_member_of(pkey);
  return {
      .mgid = {0xff10'401b'0000'0000 | std::uint64_t{scope} << 48 | std::uint64_t{raw(full)} << 16,
               0xffff'ffff},
      .pkey = full,
      .qkey = ipoib_qkey,
      .scope = scope,
      .is_broadcast = true};
}

const Partition* PartitionConfig::find(PKey key) const {
  const auto found = std::ranges::find(partitions, base_of(key), &Partition::pkey);
  return found == partitions.end() ? nullptr : &*found;
}

SourceLocation PartitionConfig::locate(const PartitionMember& member) const {
  return source ? source->locate(source->text().substr(member.offset)) : SourceLocation{};
}

std::shared_ptr<const PartitionConfig> default_partitions() {
  PartitionConfig config;
  config.partitions.push_back(
      {.name = "Default",
       .pkey = default_pkey,
       .members = {{.selector = PortSelector::all, .membership = Membership::full}},
       .groups = {broadcast_group(default_pkey)}});
  return std::make_shared<const PartitionConfig>(std::move(config));
}

}  // namespace weft
