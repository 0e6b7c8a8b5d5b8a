#include "transport/local_ports.hpp"

#include <infiniband/umad.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <stdexcept>

namespace weft {
namespace {

/// Virtual functions count as devices, so a host may have more than libibumad's own limit.
constexpr int most_devices = 512;

bool offers_smi(const LocalPort& port) {
  return (port.capabilities & capability::sm_disabled) == 0;
}

/// Why an SM cannot run on the port; empty if it can.
std::string unfitness(const LocalPort& port, Guid wanted) {
  if (!port.readable) return "its entries in /sys/class/infiniband cannot be read";
  // Kernels from before RoCE have no link layer to report, and libibumad then says "IB".
  if (port.link_layer != "InfiniBand" && port.link_layer != "IB")
    return "its link layer is " + port.link_layer;
  if (!offers_smi(port)) return "it offers no subnet management interface (SMI)";
  if (wanted != Guid{} && port.guid != wanted) return fmt::format("it is not {}", wanted);
  return {};
}

}  // namespace

std::string LocalPort::name() const {
  return readable ? fmt::format("{} port {} ({})", device, number, guid) : device;
}

std::vector<LocalPort> list_local_ports() {
  char names[most_devices][UMAD_CA_NAME_LEN] = {};
  const int count = umad_get_cas_names(names, most_devices);
  std::vector<LocalPort> ports;
  for (int index = 0; index < count; ++index) {
    umad_ca_t device{};
    if (const int status = umad_get_ca(names[index], &device); status != 0) {
      // On a host without devices, libibumad names one that does not exist.
      if (status != -ENOENT) ports.push_back({.device = names[index], .readable = false});
      continue;
    }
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

PortChoice choose_port(std::span<const LocalPort> ports, Guid wanted) {
  if (ports.empty()) {
    throw std::runtime_error(
        "this host has no InfiniBand device: load the adapter's driver, such as mlx5_ib, or try "
        "Weft with --simulate");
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
  const auto gsi = std::ranges::find_if(ports, [best](const LocalPort& port) {
    return port.guid == best->guid && !offers_smi(port);
  });
  return {*best, gsi == ports.end() ? *best : *gsi};
}

}  // namespace weft
