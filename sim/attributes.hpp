#pragma once

#include "core/fabric/mad/smp.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

/// A Get or Set that an agent is serving. Each handler applies a Set, leaves the attribute's
/// present value in `data`, and returns the MAD status.
struct AttributeAccess {
  Fabric& fabric;
  Device& device;
  /// The port by which the request came in.
  PortIndex arrival;
  bool is_set;
  std::uint32_t modifier;
  SmpData& data;

  /// The port that a table's modifier means, or `no_port`. Only a switch looks at the number.
  PortIndex table_port(unsigned number) const {
    if (!device.is_switch()) return arrival;
    return number <= device.info.port_count ? device.port(number) : no_port;
  }
  /// The port that a PortInfo modifier means, or `no_port`. On an adapter 0 is `arrival`.
  PortIndex numbered_port(unsigned number) const {
    if (!device.is_switch() && number == 0) return arrival;
    return number <= device.info.port_count ? device.port(number) : no_port;
  }
  bool is_base_port0(PortIndex port) const {
    return port == device.first_port && device.switch_info.enhanced_port0 == 0;
  }
};

std::uint16_t access_port_info(const AttributeAccess& access);
std::uint16_t access_mellanox_port_info(const AttributeAccess& access);
std::uint16_t access_guids(const AttributeAccess& access);
std::uint16_t access_pkeys(const AttributeAccess& access);
std::uint16_t access_sl2vl(const AttributeAccess& access);
std::uint16_t access_arbitration(const AttributeAccess& access);
std::uint16_t access_linear_forwarding(const AttributeAccess& access);
std::uint16_t access_multicast_forwarding(const AttributeAccess& access);

}  // namespace weft::sim
