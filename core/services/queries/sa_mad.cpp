#include "core/services/queries/sa_mad.hpp"

#include <algorithm>

namespace weft {
namespace {

/// A MultiPathRecord with 255 sources and 255 destinations is the longest request.
constexpr std::size_t longest_request = 8'448;

Method response_to(Method method) {
  return method == Method::set ? Method::get_response : static_cast<Method>(raw(method) | 0x80);
}

}  // namespace

std::string to_string(SaAttribute attribute) {
  switch (attribute) {
    case SaAttribute::class_port_info: return "ClassPortInfo";
    case SaAttribute::notice: return "Notice";
    case SaAttribute::inform_info: return "InformInfo";
    case SaAttribute::node: return "NodeRecord";
    case SaAttribute::port_info: return "PortInfoRecord";
    case SaAttribute::sl2vl: return "SLtoVLMappingTableRecord";
    case SaAttribute::switch_info: return "SwitchInfoRecord";
    case SaAttribute::linear_forwarding: return "LinearForwardingTableRecord";
    case SaAttribute::multicast_forwarding: return "MulticastForwardingTableRecord";
    case SaAttribute::sm_info: return "SMInfoRecord";
    case SaAttribute::link: return "LinkRecord";
    case SaAttribute::guid_info: return "GUIDInfoRecord";
    case SaAttribute::service: return "ServiceRecord";
    case SaAttribute::pkey_table: return "P_KeyTableRecord";
    case SaAttribute::path: return "PathRecord";
    case SaAttribute::vl_arbitration: return "VLArbitrationTableRecord";
    case SaAttribute::mc_member: return "MCMemberRecord";
    case SaAttribute::multipath: return "MultiPathRecord";
    case SaAttribute::inform_info_record: return "InformInfoRecord";
  }
  return fmt::format("0x{:04x}", raw(attribute));
}

std::string to_string(Method method) {
  switch (method) {
    case Method::get: return "Get";
    case Method::set: return "Set";
    case Method::get_table: return "GetTable";
    case Method::get_trace_table: return "GetTraceTable";
    case Method::get_multi: return "GetMulti";
    case Method::remove: return "Delete";
    default: return fmt::format("method 0x{:02x}", raw(method));
  }
}

std::optional<SaRequest> SaRequest::parse(const MadPacket& packet, Instant arrival) {
  if (packet.bytes.size() < sizeof(SaHeader) || packet.bytes.size() > longest_request)
    return std::nullopt;
  const auto header = decode<SaHeader>(packet.bytes);
  if (header.mad.management_class != ManagementClass::administration) return std::nullopt;
  SaRequest request{.from = packet.address, .header = header, .arrival = arrival};
  request.data.resize(std::max(sa_data_size, packet.bytes.size() - sizeof(SaHeader)));
  std::copy(packet.bytes.begin() + sizeof(SaHeader), packet.bytes.end(), request.data.begin());
  // Queue pair 1 takes only the well-known Q_Key, and a receive does not report the sender's.
  request.from.qkey = gsi_qkey;
  return request;
}

SaHeader response_header(const SaRequest& request, SaStatus status) {
  SaHeader header{.mad = request.header.mad, .component_mask = request.mask()};
  header.mad.method = response_to(request.method());
  header.mad.status = raw(status);
  return header;
}

MadPacket single_reply(const SaRequest& request, SaStatus status,
                       std::span<const std::uint8_t> record) {
  SaHeader header = response_header(request, status);
  if (status == SaStatus::ok) header.attribute_offset = (record.size() + 7) / 8;
  MadPacket reply{request.from, std::vector<std::uint8_t>(mad_size)};
  encode(header, reply.bytes);
  std::ranges::copy(record, reply.bytes.begin() + sizeof(SaHeader));
  return reply;
}

SaAnswer refused(const SaRequest& request, SaStatus status, std::string reason, Severity severity) {
  return {single_reply(request, status, {}), std::move(reason), severity};
}

}  // namespace weft
