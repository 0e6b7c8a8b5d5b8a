#include "core/stages/routing/preferences.hpp"

#include <bit>
#include <unordered_set>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/fabric/topology/rate.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {
namespace {

using Endpoint = SwitchGraph::Endpoint;

/// Whether a link has trained narrower or slower than both of its ends can go.
bool is_throttled(const PortInfo& near, const PortInfo& far) {
  const auto below = [](unsigned active, unsigned common) {
    return active < std::bit_floor(common);
  };
  const unsigned extended = near.extended_speed_supported & far.extended_speed_supported;
  return most_lanes(near.width_active) < most_lanes(near.width_supported & far.width_supported) ||
         below(near.extended_speed2_active,
               near.extended_speed2_supported & far.extended_speed2_supported) ||
         (extended != 0 ? below(near.extended_speed_active, extended)
                        : below(near.speed_active, near.speed_supported & far.speed_supported));
}

bool is_ignored(const SwitchGraph& graph, const RoutingFiles& files, const Endpoint& endpoint) {
  const Port& port = graph.topology().port(endpoint.end_port);
  return files.uncounted_ports.contains({graph.topology().node(port.node).guid(), port.number}) ||
         files.uncounted_ports.contains({port.guid, port.number});
}

}  // namespace

const RoutingFiles& files_of(const RoutingInput& input) {
  static const RoutingFiles none;
  return input.settings.files ? *input.settings.files : none;
}

std::vector<SwitchIndex> switches_named(const SwitchGraph& graph, std::span<const Guid> guids) {
  const Topology& topology = graph.topology();
  std::set<SwitchIndex> found;
  for (const Guid guid : guids) {
    if (const PortIndex port = topology.find_end_port(guid); port != no_port) {
      found.insert(graph.home_of(port));
    } else if (const NodeIndex node = topology.find_node(guid); node != no_node) {
      for (const PortIndex own : topology.node(node).ports()) {
        if (topology.is_end_port(own)) found.insert(graph.home_of(own));
      }
    }
  }
  found.erase(no_switch);
  return {found.begin(), found.end()};
}

std::span<const PortNumber> preferred_ports(const RoutingInput& input, SwitchIndex at) {
  const auto& orders = files_of(input).port_orders;
  const auto found = orders.find(input.graph->node(at).guid());
  return found == orders.end() ? std::span<const PortNumber>{} : found->second;
}

std::vector<std::uint8_t> link_weights(const RoutingInput& input) {
  // More than any sensible way round, and still a way where there is no other.
  constexpr unsigned throttled_penalty = 8;
  const SwitchGraph& graph = *input.graph;
  const auto& listed = files_of(input).hop_weights;
  std::vector<std::uint8_t> weights;
  for (const auto& link : graph.links()) {
    const Node& node = graph.node(link.from);
    const auto found = listed.find({node.guid(), link.port});
    unsigned weight = found == listed.end() ? 1 : found->second;
    const Port& port = graph.topology().port(node.port(link.port));
    if (input.settings.avoid_throttled_links &&
        is_throttled(port.info, graph.topology().port(port.peer).info)) {
      weight += throttled_penalty;
    }
    weights.push_back(std::clamp(weight, 1U, 255U));
  }
  return weights;
}

std::vector<std::uint8_t> counted_links(const RoutingInput& input) {
  const auto& ignored = files_of(input).uncounted_ports;
  std::vector<std::uint8_t> counted;
  for (const auto& link : input.graph->links()) {
    counted.push_back(ignored.contains({input.graph->node(link.from).guid(), link.port}) ? 0 : 1);
  }
  return counted;
}

std::vector<std::uint32_t> count_senders(const SwitchGraph& graph) {
  std::vector<std::uint32_t> senders(graph.size());
  for (const Endpoint& endpoint : graph.endpoints()) {
    if (is_host_port(graph.topology(), endpoint.end_port)) ++senders[endpoint.home];
  }
  return senders;
}

// Routes in proportion to the rate suit traffic of many small flows. A single large flow, though,
// is held up by a slow link that it has to itself. So a route pays for that flow too, which
// weighs as much as the routes from one host to all others.
std::vector<std::uint64_t> slowness_prices(const SwitchGraph& graph) {
  std::vector<std::uint32_t> rates;
  for (const Endpoint& endpoint : graph.endpoints()) {
    if (is_host_port(graph.topology(), endpoint.end_port))
      rates.push_back(active_speed(graph.topology(), endpoint.end_port).megabits());
  }
  std::vector<std::uint64_t> prices(graph.links().size());
  if (rates.empty()) return prices;
  const auto median = rates.begin() + rates.size() / 2;
  std::ranges::nth_element(rates, median);
  for (std::uint32_t link = 0; link < prices.size(); ++link) {
    // Where no link keeps up with the hosts, the fastest is still the best.
    const double host_cost = std::max<double>(
        SwitchGraph::least_cost, double(graph.cost(link)) * graph.megabits(link) / *median);
    prices[link] = rates.size() * std::max(0.0, graph.cost(link) - host_cost);
  }
  return prices;
}

std::vector<DestinationClass> classify_destinations(const RoutingInput& input,
                                                    std::span<const SwitchIndex> switches) {
  const SwitchGraph& graph = *input.graph;
  const RoutingFiles& files = files_of(input);
  const std::unordered_set<Guid> compute(files.compute_nodes.begin(), files.compute_nodes.end());
  const std::unordered_set<Guid> io(files.io_nodes.begin(), files.io_nodes.end());
  std::unordered_map<Guid, std::size_t> places;
  for (const Guid guid : files.routing_order) places.try_emplace(guid, places.size());
  const auto guid_of = [&](const Endpoint* of) { return graph.topology().port(of->end_port).guid; };

  const std::vector<std::uint32_t> senders = count_senders(graph);
  const std::uint32_t fullest = senders.empty() ? 0 : std::ranges::max(senders);

  enum Kind { listed, compute_node, io_node, other, management, aggregation, uncounted };
  const auto kind_of = [&](const Endpoint& endpoint) {
    const Guid guid = guid_of(&endpoint);
    if (is_ignored(graph, files, endpoint)) return uncounted;
    if (places.contains(guid)) return listed;
    if (!endpoint.is_host()) return input.settings.port_profile_switch_nodes ? other : uncounted;
    if (compute.contains(guid)) return compute_node;
    if (io.contains(guid)) return io_node;
    if (!is_host_port(graph.topology(), endpoint.end_port)) return aggregation;
    return 4 * senders[endpoint.home] < fullest ? management : other;
  };
  std::vector<DestinationClass> classes(uncounted + 1);
  classes[uncounted].counted = false;
  for (const SwitchIndex at : switches) {
    for (const Endpoint& endpoint : graph.endpoints(at)) {
      classes[kind_of(endpoint)].endpoints.push_back(&endpoint);
    }
  }
  std::ranges::stable_sort(classes[listed].endpoints, {},
                           [&](const Endpoint* endpoint) { return places[guid_of(endpoint)]; });
  std::erase_if(classes, [](const DestinationClass& one) { return one.endpoints.empty(); });
  return classes;
}

}  // namespace weft
