#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/mad/port_info.hpp"

namespace weft {

/// A port of this host, as libibumad describes it.
struct LocalPort {
  std::string device;
  int number = 0;
  Guid guid{};
  std::string link_layer;
  std::uint32_t capabilities = 0;
  PhysicalState physical_state = PhysicalState::no_change;

  /// `mlx5_0 port 1 (0x…)`.
  std::string name() const;
};

std::vector<LocalPort> list_local_ports();

/// The port with this GUID, or for GUID 0 the first that can run an SM, one with a link if there
/// is any. It throws `std::runtime_error` with a list of the ports and why each is unfit.
const LocalPort& choose_port(std::span<const LocalPort> ports, Guid wanted);

}  // namespace weft
