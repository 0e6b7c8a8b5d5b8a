#include "transport/local_ports.hpp"

#include <infiniband/umad.h>

#include <boost/endian/conversion.hpp>
#include <stdexcept>

namespace weft {
namespace {

/// Why an SM cannot run on the port; empty if it can.
std::string unfitness(const LocalPort& port, Guid wanted) {
  // Kernels from before RoCE have no link layer to report, and libibumad then says "IB".
  if (port.link_layer != "InfiniBand" && port.link_layer != "IB")
    return "its link layer is " + port.link_layer;
  if ((port.capabilities & capability::sm_disabled) != 0)
    return "it offers no subnet management interface";
  if (wanted != Guid{} && port.guid != wanted) return fmt::format("it is not {}", wanted);
  return {};
}

}  // namespace

std::string LocalPort::name() const { return fmt::format("{} port {} ({})", device, number, guid); }

std::vector<LocalPort> list_local_ports() {
  char names[UMAD_MAX_DEVICES][UMAD_CA_NAME_LEN] = {};
  const int count = umad_get_cas_names(names, UMAD_MAX_DEVICES);
  std::vector<LocalPort> ports;
  for (int index = 0; index < count; ++index) {
    umad_ca_t device{};
    if (umad_get_ca(names[index], &device) != 0) continue;
    for (const umad_port_t* port : device.ports) {
      if (port == nullptr) continue;
      ports.push_back({.device = names[index],
                       .number = port->portnum,
                       .guid = Guid{boost::endian::big_to_native(std::uint64_t{port->port_guid})},
                       .link_layer = port->link_layer,
                       .capabilities = boost::endian::big_to_native(port->capmask),
                       .physical_state = static_cast<PhysicalState>(port->phys_state)});
    }
    umad_release_ca(&device);
  }
  return ports;
}

const LocalPort& choose_port(std::span<const LocalPort> ports, Guid wanted) {
  if (ports.empty()) {
    throw std::runtime_error(
        "this host has no InfiniBand device: load the adapter's driver and ib_umad, or try Weft "
        "with --simulate");
  }
  const LocalPort* best = nullptr;
  std::string reasons;
  const auto has_link = [](const LocalPort& port) {
    return port.physical_state == PhysicalState::link_up;
  };
  for (const LocalPort& port : ports) {
    if (const auto reason = unfitness(port, wanted); !reason.empty()) {
      reasons += fmt::format("\n  {}: {}", port.name(), reason);
    } else if (best == nullptr || (has_link(port) && !has_link(*best))) {
      best = &port;
    }
  }
  if (best == nullptr)
    throw std::runtime_error("no local port can run the subnet manager:" + reasons);
  return *best;
}

}  // namespace weft
