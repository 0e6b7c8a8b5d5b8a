#include "tests/support/programming.hpp"

namespace weft::testing {
namespace {

void route_to(sim::Fabric& fabric, PortIndex target) {
  const Lid lid = fabric.port(target).info.lid;
  const PortIndex last = fabric.port(target).number == 0 ? target : fabric.link_peer(target);
  std::vector<PortIndex> exits{last};
  for (std::size_t next = 0; next < exits.size(); ++next) {
    if (exits[next] == no_port) continue;
    sim::Device& device = fabric.device_of(exits[next]);
    if (!device.is_switch() || device.route(lid) != no_route) continue;
    device.switch_info.linear_top = lid;
    device.linear.open(raw(lid), 1, no_route)[0] = fabric.port(exits[next]).number;
    for (const PortIndex port : device.external_ports()) exits.push_back(fabric.link_peer(port));
  }
}

}  // namespace

void bring_up(sim::Fabric& fabric, PortIndex seat) {
  Lid last = no_lid;
  for (const PortIndex index : fabric.port_indices()) {
    sim::DevicePort& port = fabric.port(index);
    if (!port.link_is_up()) continue;
    port.info.state = PortState::active;
    if (!fabric.is_end_port(index)) continue;
    port.info.lid = last = last + 1;
    route_to(fabric, index);
  }
  const Lid sm_lid = fabric.port(seat == no_port ? fabric.seat() : seat).info.lid;
  for (const PortIndex index : fabric.port_indices()) {
    if (fabric.is_end_port(index)) fabric.port(index).info.master_sm_lid = sm_lid;
  }
}

}  // namespace weft::testing
