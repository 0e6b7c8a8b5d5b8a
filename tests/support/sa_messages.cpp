#include "tests/support/sa_messages.hpp"

#include <stdexcept>

#include "core/services/queries/fabric_records.hpp"

namespace weft::testing {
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

MadPacket whole_table(SaAttribute attribute) {
  return raw_sa_request(Method::get_table, attribute, {}, 0);
}

MadPacket with_key(MadPacket request, std::uint64_t key) {
  auto header = decode<SaHeader>(request.bytes);
  header.sm_key = key;
  encode(header, request.bytes);
  return request;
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

McMemberRecord usual_group() {
  McMemberRecord group{};
  group.qkey = 0x0b1b;
  group.pkey = full_member_of(default_pkey);
  group.mtu = Mtu::bytes_2048;
  group.rate = Rate::gbps_10;
  group.mtu_selector = group.rate_selector = PathSelector::exactly;
  return group;
}

MadPacket leave_request(Gid mgid, Gid port, std::uint8_t states) {
  return sa_request(Method::remove, SaAttribute::mc_member, as_member({}, mgid, port, states),
                    names_member);
}

MadPacket path_request(Gid from, Gid to, std::optional<std::uint64_t> service_id) {
  namespace bit = path_component;
  const PathRecord record{.service_id = service_id.value_or(0),
                          .dgid = WireGid::from(to),
                          .sgid = WireGid::from(from),
                          .path_count = 1,
                          .reversible = service_id.has_value(),
                          .pkey = full_member_of(default_pkey)};
  return sa_request(
      Method::get, SaAttribute::path, record,
      bit::dgid | bit::sgid | bit::path_count | bit::pkey |
          (service_id ? bit::service_id | bit::reversible | bit::qos_class : bit::traffic_class));
}

MadPacket service_request(std::uint64_t id, Gid provider, std::uint32_t lease) {
  return sa_request(Method::set, SaAttribute::service,
                    ServiceRecord{.id = id, .gid = WireGid::from(provider), .lease = lease},
                    ServiceRecord::with_id | ServiceRecord::with_gid | ServiceRecord::with_lease);
}

MadPacket subscription_request(std::uint16_t trap, bool subscribe) {
  return sa_request(Method::set, SaAttribute::inform_info,
                    InformInfo{.first_lid = permissive_lid,
                               .is_generic = 1,
                               .subscribe = subscribe,
                               .type = InformInfo::any,
                               .number = trap,
                               .producer = InformInfo::any_producer},
                    0);
}

MadPacket alias_request(Method method, Lid port, unsigned index, Guid alias) {
  GuidInfoRecord record{.lid = port, .block = static_cast<std::uint8_t>(index / 8)};
  record.guids[index % 8] = alias;
  return sa_request(method, SaAttribute::guid_info, record,
                    with_lid | GuidInfoRecord::with_block | GuidInfoRecord::with_guid(index % 8));
}

MadPacket acknowledgement_of(MadPacket report) {
  MadHeader header = report.header();
  header.method = Method::report_response;
  encode(header, report.bytes);
  report.address.qkey = gsi_qkey;
  return report;
}

std::size_t SaReply::count() const {
  const std::size_t stride = header().attribute_offset * 8;
  if (!ok() || stride == 0) return 0;
  const bool is_table = (header().rmpp.flags & RmppHeader::active) != 0;
  return is_table ? (packet.bytes.size() - sizeof(SaHeader)) / stride : 1;
}

std::span<const std::uint8_t> SaReply::bytes_at(std::size_t index, std::size_t size) const {
  const std::size_t stride = header().attribute_offset * 8;
  if (index >= count() || size > stride) {
    throw std::out_of_range(
        fmt::format("a reply with status {:#x} has no record {}", raw(status()), index));
  }
  return std::span(packet.bytes).subspan(sizeof(SaHeader) + index * stride, size);
}

std::pair<unsigned, Gid> SaReply::notice() const {
  const Notice given = record<ReportedNotice>().notice;
  return {raw(given.number.value()), decode<GidDetails>(given.details).gid.value()};
}

}  // namespace weft::testing
