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
  for (const PortIndex port : topology.unsettled_ports()) {
    const PortIndex peer = subnet.usable_peer(port);
    const PortState state = topology.port(port).info.state;
    if (peer == no_port || is_explained(port) || is_explained(peer)) continue;
    shortfalls.push_back(fmt::format("{} is {}", topology.port_name(port), to_string(state)));
  }
  std::ranges::sort(shortfalls);
  return shortfalls;
}

Census Census::of(const Topology& topology) {
  Census census;
  census.switches = topology.switches().size();
  census.hosts = topology.end_ports().size() - census.switches;
  census.links = topology.cable_count();
  return census;
}

std::string Census::to_string() const {
  return fmt::format("{}, {}, {}", counted(switches, "switch", "switches"),
                     counted(hosts, "host port"), counted(links, "link"));
}

}  // namespace weft
