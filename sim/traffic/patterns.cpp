#include "sim/traffic/patterns.hpp"

#include "sim/chance.hpp"

namespace weft::sim {
namespace {

void add_flow(std::vector<Flow>& flows, Flow flow, PortIndex source, PortIndex destination) {
  flow.source = source;
  flow.destination = destination;
  if (source != destination) flows.push_back(flow);
}

}  // namespace

std::vector<PortIndex> host_ports(const Fabric& fabric) {
  std::vector<PortIndex> hosts;
  for (const PortIndex index : fabric.port_indices()) {
    if (fabric.device_of(index).info.type == NodeType::adapter &&
        fabric.port(index).peer != no_port)
      hosts.push_back(index);
  }
  return hosts;
}

std::vector<Flow> flows_between(std::span<const PortIndex> sources,
                                std::span<const PortIndex> destinations, const Flow& model) {
  std::vector<Flow> flows;
  for (std::size_t from = 0; from < sources.size(); ++from) {
    for (std::size_t step = 0; step < destinations.size(); ++step)
      add_flow(flows, model, sources[from], destinations[(from + step) % destinations.size()]);
  }
  return flows;
}

std::vector<Flow> shifted_flows(std::span<const PortIndex> hosts, std::size_t distance,
                                const Flow& model) {
  std::vector<Flow> flows;
  for (std::size_t from = 0; from < hosts.size(); ++from)
    add_flow(flows, model, hosts[from], hosts[(from + distance) % hosts.size()]);
  return flows;
}

std::vector<Flow> paired_flows(std::span<const PortIndex> hosts, std::uint64_t seed,
                               const Flow& model) {
  Chance chance(seed);
  std::vector<PortIndex> order(hosts.begin(), hosts.end());
  for (std::size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[chance.below(left)]);
  std::vector<Flow> flows;
  for (std::size_t at = 0; at < order.size() / 2 * 2; ++at)
    add_flow(flows, model, order[at], order[at ^ 1]);
  return flows;
}

}  // namespace weft::sim
