#include "tests/support/sa_messages.hpp"

#include <stdexcept>

#include "core/services/queries/fabric_records.hpp"

namespace weft::testing {

MadPacket whole_table(SaAttribute attribute) {
  return raw_sa_request(Method::get_table, attribute, {}, 0);
}

MadPacket with_key(MadPacket request, std::uint64_t key) {
  auto header = decode<SaHeader>(request.bytes);
  header.sm_key = key;
  encode(header, request.bytes);
  return request;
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
