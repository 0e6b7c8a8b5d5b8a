#pragma once

#include "core/fabric/mad/smp.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

/// A Set as it reached an agent, and how things stood just before. M_Keys are left out.
struct SetRecord {
  /// The port that it is about; port 0 for a whole switch.
  PortIndex port = no_port;
  PortState state{};
  SmpAttribute attribute{};
  std::uint32_t modifier = 0;
  SmpData data{};
  /// For PortInfo and SwitchInfo: what the device held.
  std::optional<SmpData> before;

  static SetRecord of(const Fabric& fabric, PortIndex arrival, const SmpPacket& set);
};

}  // namespace weft::sim
