#include "core/sweep/verdict.hpp"

#include "core/base/text.hpp"

namespace weft {

std::vector<std::string> find_shortfalls(const Subnet& subnet,
                                         std::span<const SmpFailure> failures) {
  const Topology& topology = *subnet.topology;
  std::vector<std::string> shortfalls;
  std::vector<bool> explained(topology.ports().size());
  for (const SmpFailure& failure : failures) {
    if (!explained[failure.port])
      shortfalls.push_back(fmt::format("{}: {}", topology.port_name(failure.port), failure.cause));
    explained[failure.port] = true;
  }
  const auto is_explained = [&](PortIndex port) {
    return explained[port] || explained[topology.end_port_of(port)];
  };
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = subnet.usable_peer(port);
    const PortState state = topology.port(port).info.state;
    if (peer == no_port || state == PortState::active || is_explained(port) || is_explained(peer))
      continue;
    shortfalls.push_back(fmt::format("{} is {}", topology.port_name(port), to_string(state)));
  }
  std::ranges::sort(shortfalls);
  return shortfalls;
}

Census Census::of(const Topology& topology) {
  Census census;
  for (const PortIndex index : topology.end_ports())
    ++(topology.port(index).number == 0 ? census.switches : census.hosts);
  const auto is_cabled = [](const Port& port) { return port.peer != no_port; };
  census.links = std::ranges::count_if(topology.ports(), is_cabled) / 2;
  return census;
}

std::string Census::to_string() const {
  return fmt::format("{}, {}, {}", counted(switches, "switch", "switches"),
                     counted(hosts, "host port"), counted(links, "link"));
}

}  // namespace weft
