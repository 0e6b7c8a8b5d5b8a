#include "sim/sa_requests.hpp"

namespace weft::sim {
namespace {

constexpr std::uint64_t names_member =
    McMemberRecord::with_mgid | McMemberRecord::with_port_gid | McMemberRecord::with_join_state;

McMemberRecord as_member(McMemberRecord record, Gid mgid, Gid port, std::uint8_t states) {
  record.mgid = WireGid::from(mgid);
  record.port_gid = WireGid::from(port);
  record.mlid = no_lid;
  record.join_state = states;
  return record;
}

}  // namespace

MadPacket raw_sa_request(Method method, SaAttribute attribute, std::span<const std::uint8_t> data,
                         std::uint64_t mask) {
  MadPacket packet{{.queue_pair = 1, .qkey = gsi_qkey}};
  packet.bytes.resize(std::max(mad_size, sizeof(SaHeader) + data.size()));
  encode(SaHeader{.mad = {.base_version = 1,
                          .management_class = ManagementClass::administration,
                          .class_version = SaHeader::class_version,
                          .method = method,
                          .attribute = raw(attribute)},
                  .component_mask = mask},
         packet.bytes);
  std::ranges::copy(data, packet.bytes.begin() + sizeof(SaHeader));
  return packet;
}

MadPacket plain_join(Gid mgid, Gid port, std::uint8_t states) {
  // An IP group has its P_Key in its MGID.
  const McMemberRecord record{.pkey = static_cast<PKey>(mgid.high >> 16)};
  return sa_request(Method::set, SaAttribute::mc_member, as_member(record, mgid, port, states),
                    names_member | McMemberRecord::with_pkey);
}

MadPacket join_like(const McMemberRecord& like, Gid mgid, Gid port, std::uint8_t states) {
  using enum McMemberRecord::Component;
  return sa_request(Method::set, SaAttribute::mc_member, as_member(like, mgid, port, states),
                    names_member | with_pkey | with_qkey | with_mtu_selector | with_mtu |
                        with_traffic_class | with_rate_selector | with_rate | with_sl |
                        with_flow_label | with_hop_limit);
}

MadPacket leave_request(Gid mgid, Gid port, std::uint8_t states) {
  return sa_request(Method::remove, SaAttribute::mc_member, as_member({}, mgid, port, states),
                    names_member);
}

MadPacket path_request(Gid from, Gid to, std::optional<std::uint64_t> service_id, PKey pkey) {
  namespace bit = path_component;
  const PathRecord record{.service_id = service_id.value_or(0),
                          .dgid = WireGid::from(to),
                          .sgid = WireGid::from(from),
                          .path_count = 1,
                          .reversible = service_id.has_value(),
                          .pkey = pkey};
  return sa_request(
      Method::get, SaAttribute::path, record,
      bit::dgid | bit::sgid | bit::path_count | bit::pkey |
          (service_id ? bit::service_id | bit::reversible | bit::qos_class : bit::traffic_class));
}

}  // namespace weft::sim
