#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/fabric/mad/port_info.hpp"

namespace weft {

/// A port of this host, as libibumad describes it.
struct LocalPort {
  std::string device;
  int number = 0;
  Guid guid{};
  std::string link_layer;
  std::uint32_t capabilities = 0;
  PhysicalState physical_state = PhysicalState::no_change;
  /// False if it stands for a whole device, of which libibumad could give only the name.
  bool readable = true;

  /// `mlx5_0 port 1 (0x…)`.
  std::string name() const;
};

/// Where the two kinds of management traffic pass. Some adapters appear as two devices with one
/// port GUID: one has only queue pair 0, and the other lacks it.
struct PortChoice {
  /// For SMPs.
  LocalPort smi;
  /// For the SA.
  LocalPort gsi;

  bool is_split() const { return smi.device != gsi.device; }
};

std::vector<LocalPort> list_local_ports();

/// The port with this GUID, or for GUID 0 the first that can run an SM, one with a link if there
/// is any. It throws `std::runtime_error` with a list of the ports and why each is unfit.
PortChoice choose_port(std::span<const LocalPort> ports, Guid wanted);

}  // namespace weft
