#pragma once

#include "sim/device.hpp"

namespace weft::sim {

/// The vendor whose devices have the attribute that shows FDR10.
inline constexpr std::uint32_t mellanox_vendor_id = 0x0002c9;

/// A port's PortInfo after power-on, with its link down. `ports` are all of the device's.
PortInfo factory_port_info(const Device& device, std::span<const DevicePort> ports,
                           PortNumber number);

/// A switch's SwitchInfo after power-on.
SwitchInfo factory_switch_info(const Hardware& hardware, bool enhanced_port0);

/// The SL2VL map of a port that no SM has programmed.
Sl2VlMap factory_sl2vl(const Hardware& hardware);

/// An arbitration entry that no SM has programmed.
VlArbEntry factory_arbitration(const Hardware& hardware, VlArbPriority priority, unsigned entry);

/// A P_Key entry that no SM has programmed.
constexpr PKey factory_pkey(unsigned entry) {
  return entry == 0 ? full_member_of(default_pkey) : PKey{};
}

}  // namespace weft::sim
