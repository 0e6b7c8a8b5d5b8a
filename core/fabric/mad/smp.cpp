#include "core/fabric/mad/smp.hpp"

namespace weft {

std::string to_string(SmpAttribute attribute) {
  switch (attribute) {
    case SmpAttribute::notice: return "Notice";
    case SmpAttribute::node_description: return "NodeDescription";
    case SmpAttribute::node_info: return "NodeInfo";
    case SmpAttribute::switch_info: return "SwitchInfo";
    case SmpAttribute::guid_info: return "GUIDInfo";
    case SmpAttribute::port_info: return "PortInfo";
    case SmpAttribute::pkey_table: return "P_KeyTable";
    case SmpAttribute::sl2vl_table: return "SLtoVLMappingTable";
    case SmpAttribute::vl_arbitration: return "VLArbitrationTable";
    case SmpAttribute::linear_forwarding: return "LinearForwardingTable";
    case SmpAttribute::random_forwarding: return "RandomForwardingTable";
    case SmpAttribute::multicast_forwarding: return "MulticastForwardingTable";
    case SmpAttribute::sm_info: return "SMInfo";
    case SmpAttribute::vendor_diagnostics: return "VendorDiag";
    case SmpAttribute::led_info: return "LedInfo";
    case SmpAttribute::mellanox_port_info: return "MlnxExtPortInfo";
  }
  return fmt::format("0x{:04x}", raw(attribute));
}

std::string DirectedRoute::to_string() const {
  return hops_ == 0 ? "0" : fmt::format("0,{}", fmt::join(ports(), ","));
}

SmpPacket directed_packet(const Smp& smp, const DirectedRoute& route, std::uint64_t transaction_id,
                          std::uint64_t m_key) {
  SmpPacket packet{};
  packet.header = {.base_version = 1,
                   .management_class = ManagementClass::directed_route,
                   .class_version = 1,
                   .method = smp.method,
                   .hop_count = static_cast<std::uint8_t>(route.hops()),
                   .transaction_id = transaction_id,
                   .attribute = raw(smp.attribute),
                   .modifier = smp.modifier};
  packet.m_key = m_key;
  packet.directed_source = permissive_lid;
  packet.directed_destination = permissive_lid;
  packet.data = smp.data;
  std::ranges::copy(route.ports(), packet.initial_path.begin() + 1);
  return packet;
}

}  // namespace weft
