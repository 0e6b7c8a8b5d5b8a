#include "core/services/multicast/group.hpp"

#include "core/stages/partitions/partition_config.hpp"

namespace weft {
namespace {

constexpr std::uint16_t ipv4_signature = 0x401b, ipv6_signature = 0x601b;

std::uint16_t signature_of(Gid mgid) { return mgid.high >> 32; }

}  // namespace

GroupParameters GroupParameters::of(const McMemberRecord& record) {
  return {record.qkey, record.pkey,         record.mtu,       record.rate,          record.lifetime,
          record.sl(), record.flow_label(), record.hop_limit, record.traffic_class, record.scope};
}

GroupParameters GroupParameters::of(const DeclaredGroup& declared, std::uint8_t lifetime) {
  return {.qkey = declared.qkey,
          .pkey = declared.pkey,
          .mtu = declared.mtu,
          .rate = declared.rate,
          .lifetime = lifetime,
          .sl = declared.sl,
          .flow_label = declared.flow_label,
          .traffic_class = declared.traffic_class,
          .scope = declared.scope};
}

const Member* Group::find(Guid guid) const {
  const auto found = std::ranges::lower_bound(members, guid, {}, &Member::guid);
  return found != members.end() && found->guid == guid ? &*found : nullptr;
}

McMemberRecord Group::record() const {
  return McMemberRecord{.mgid = WireGid::from(mgid),
                        .qkey = parameters.qkey,
                        .mlid = mlid,
                        .mtu = parameters.mtu,
                        .mtu_selector = PathSelector::exactly,
                        .traffic_class = parameters.traffic_class,
                        .pkey = parameters.pkey,
                        .rate = parameters.rate,
                        .rate_selector = PathSelector::exactly,
                        .lifetime = parameters.lifetime,
                        .lifetime_selector = PathSelector::exactly,
                        .sl_and_flow_label = raw(parameters.sl) << 20 | parameters.flow_label,
                        .hop_limit = parameters.hop_limit,
                        .scope = parameters.scope};
}

McMemberRecord Group::record(const Member& member, std::uint64_t prefix) const {
  McMemberRecord result = record();
  result.port_gid = WireGid::from({prefix, raw(member.guid)});
  result.join_state = member.states;
  result.proxy = member.proxy ? 1 : 0;
  return result;
}

bool is_ip_group(Gid mgid) {
  return signature_of(mgid) == ipv4_signature || signature_of(mgid) == ipv6_signature;
}

bool is_solicited_node_group(Gid mgid) {
  return signature_of(mgid) == ipv6_signature && (mgid.high & 0xffff) == 0 &&
         mgid.low >> 24 == 0x1ff;
}

}  // namespace weft
