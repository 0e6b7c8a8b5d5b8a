#pragma once

#include "core/inspect/cabling/cabling_check.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {

/// The node of a blueprint that has this description.
inline NodeIndex planned(const Blueprint& plan, std::string_view description) {
  const auto found = std::ranges::find(plan.nodes, description, &Blueprint::Node::description);
  if (found == plan.nodes.end()) throw std::runtime_error("no node is " + std::string(description));
  return found - plan.nodes.begin();
}

inline std::shared_ptr<const Topology> surveyed(const Blueprint& plan) {
  return std::make_shared<const Topology>(survey(plan));
}

/// Cables two ports, after pulling whatever they had.
inline void recable(Blueprint& plan, std::string_view a, PortNumber a_port, std::string_view b,
                    PortNumber b_port) {
  for (const auto& [name, port] : {std::pair{a, a_port}, {b, b_port}}) {
    if (port < plan.nodes[planned(plan, name)].ports.size())
      plan.disconnect(planned(plan, name), port);
  }
  plan.connect(planned(plan, a), a_port, planned(plan, b), b_port);
}

inline void switch_off(Blueprint& plan, std::string_view name) {
  const NodeIndex node = planned(plan, name);
  for (std::size_t port = 1; port < plan.nodes[node].ports.size(); ++port)
    plan.disconnect(node, port);
}

/// Gives a node and its ports other GUIDs.
inline void replace_device(Blueprint::Node& node) {
  constexpr std::uint64_t other_batch = 1ULL << 40;
  node.guid = node.system_image_guid = Guid{raw(node.guid) ^ other_batch};
  for (Blueprint::Port& port : node.ports) {
    if (port.guid != Guid{}) port.guid = Guid{raw(port.guid) ^ other_batch};
  }
}

inline void set_speed(Blueprint& plan, NodeIndex node, PortNumber number, LinkSpeed speed) {
  Blueprint::Port& near = plan.nodes[node].ports[number];
  Blueprint::Port& far = plan.nodes[near.peer].ports[near.peer_port];
  near.lanes = far.lanes = speed.lanes;
  near.speed = far.speed = speed.speed;
}

/// `ft2:8`, in which the hosts of leaves 0 and 1 are the two adapters of gpu0 to gpu3, those of
/// leaves 2 and 3 of gpu4 to gpu7, and so on.
inline Blueprint two_rails() {
  Blueprint plan = blueprint_of("ft2:8");
  for (unsigned host = 0; host < 32; ++host) {
    plan.nodes[host].description =
        fmt::format("gpu{} mlx5_{}", host / 8 * 4 + host % 4, host / 4 % 2);
  }
  return plan;
}

/// Each finding as its kind and its text.
inline std::vector<std::string> findings_in(const Blueprint& plan, const CablingTerms& terms) {
  std::vector<std::string> lines;
  for (const Finding& each : check_cabling(surveyed(plan), terms).findings)
    lines.push_back(fmt::format("{}: {}", to_string(each.kind), each.text));
  return lines;
}

}  // namespace weft::testing
