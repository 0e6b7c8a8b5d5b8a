#include "core/cluster/election/sm_info.hpp"

#include "core/fabric/mad/notice.hpp"

namespace weft {
namespace {

/// A Notice's producer type for a class manager.
constexpr std::uint32_t class_manager = 4;

MadPacket mad_for(const MadAddress& to, const SmpPacket& packet) {
  const auto bytes = bytes_of(packet);
  return {to, {bytes.begin(), bytes.end()}};
}

}  // namespace

std::string_view to_string(SmState state) {
  switch (state) {
    case SmState::not_active: return "not_active";
    case SmState::discovering: return "discovering";
    case SmState::standby: return "standby";
    case SmState::master: return "master";
  }
  return "unknown";
}

std::string_view to_string(SmControl control) {
  switch (control) {
    case SmControl::handover: return "HANDOVER";
    case SmControl::acknowledge: return "ACKNOWLEDGE";
    case SmControl::disable: return "DISABLE";
    case SmControl::standby: return "STANDBY";
    case SmControl::discover: return "DISCOVER";
  }
  return "an unknown control";
}

bool outranks(const SmInfo& a, const SmInfo& b) {
  if (a.priority != b.priority) return a.priority > b.priority;
  return a.guid.value() < b.guid.value();
}

MadPacket directed_mad(const SmpPacket& packet) { return mad_for({}, packet); }

MadPacket sm_info_reply(const MadPacket& request, std::uint16_t status, const SmpData& data) {
  auto packet = decode<SmpPacket>(request.bytes);
  const bool directed = packet.header.management_class == ManagementClass::directed_route;
  packet.header.method = Method::get_response;
  packet.header.status = directed ? status | mad_status::returning : status;
  packet.data = data;
  return mad_for(request.address, packet);
}

std::optional<DirectedRoute> route_back(const SmpPacket& request) {
  if (request.header.management_class != ManagementClass::directed_route ||
      request.directed_source.value() != permissive_lid ||
      request.directed_destination.value() != permissive_lid ||
      request.header.hop_count > DirectedRoute::max_hops) {
    return std::nullopt;
  }
  DirectedRoute route;
  for (unsigned hop = request.header.hop_count; hop > 0; --hop) {
    if (request.return_path[hop] == 0) return std::nullopt;
    route = route.then(request.return_path[hop]);
  }
  return route;
}

MadPacket priority_trap(const PortInfo& local, std::uint32_t transaction_id) {
  Notice notice{.type = NoticeType::informational,
                .is_generic = 1,
                .producer = class_manager,
                .number = TrapNumber::local_change,
                .issuer = local.lid};
  encode(LocalChangeDetails{.lid = local.lid,
                            .other_changes = 1,
                            .capability_mask = local.capability_mask,
                            .change_flags = LocalChangeDetails::sm_priority_changed},
         notice.details);
  SmpPacket packet{};
  packet.header = {.base_version = 1,
                   .management_class = ManagementClass::lid_routed,
                   .class_version = 1,
                   .method = Method::trap,
                   .transaction_id = transaction_id,
                   .attribute = raw(SmpAttribute::notice)};
  packet.data = to_smp_data(notice);
  return mad_for({.lid = local.master_sm_lid, .sl = local.master_sm_sl}, packet);
}

}  // namespace weft
