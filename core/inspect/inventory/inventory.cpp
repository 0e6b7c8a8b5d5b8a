#include "core/inspect/inventory/inventory.hpp"

#include <map>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft {

Inventory::Inventory(std::shared_ptr<const Topology> topology)
    : topology_(std::move(topology)),
      tiers_(*topology_),
      owners_(topology_->node_limit(), none),
      rails_(owners_) {
  std::vector<std::string> names(owners_.size());
  for (const SwitchIndex at : tiers_.graph.switches()) {
    switches_.push_back(tiers_.graph.node_index(at));
    names[switches_.back()] = short_name(tiers_.graph.node(at).label());
  }
  std::ranges::stable_sort(switches_, [&](NodeIndex a, NodeIndex b) {
    return tiers_.of(a) != tiers_.of(b) ? tiers_.of(a) < tiers_.of(b)
                                        : in_natural_order(names[a], names[b]);
  });
  find_servers();
  find_chassis();
  find_rails();
}

void Inventory::find_servers() {
  std::map<std::pair<std::string_view, Guid>, std::vector<PortIndex>> found;
  for (const PortIndex port : topology_->port_indices()) {
    const Node& node = topology_->node_of(port);
    if (node.info.type != NodeType::adapter || !is_host_port(*topology_, port)) continue;
    const std::string_view name = server_name(node);
    const Guid system = node.info.system_image_guid;
    found[{name, !name.empty() ? Guid{} : system != Guid{} ? system : node.guid()}].push_back(port);
  }
  for (auto& [key, ports] : found) {
    std::ranges::stable_sort(ports, in_natural_order, [this](PortIndex port) -> std::string_view {
      return topology_->node_of(port).label();
    });
    servers_.push_back({std::string(key.first), std::move(ports)});
  }
  std::ranges::stable_sort(servers_, [](const Server& a, const Server& b) {
    return a.name.empty() != b.name.empty() ? b.name.empty() : in_natural_order(a.name, b.name);
  });
  for (std::size_t index = 0; index < servers_.size(); ++index) {
    for (const PortIndex port : servers_[index].ports) owners_[topology_->port(port).node] = index;
  }
}

void Inventory::find_chassis() {
  std::map<Guid, std::vector<NodeIndex>> found;
  for (const NodeIndex node : switches_)
    found[topology_->node(node).info.system_image_guid].push_back(node);
  for (auto& [guid, members] : found) {
    if (guid == Guid{} || members.size() < 2) continue;
    for (const NodeIndex node : members) owners_[node] = chassis_.size();
    std::string name(chassis_name(topology_->node(members.front()).description));
    chassis_.push_back({guid, std::move(name), std::move(members)});
  }
}

void Inventory::find_rails() {
  std::map<NodeIndex, std::vector<unsigned>> votes;
  for (const Server& server : servers_) {
    for (std::size_t place = 0; server.ports.size() > 1 && place < server.ports.size(); ++place) {
      const PortIndex peer = topology_->port(server.ports[place]).peer;
      if (peer == no_port) continue;
      auto& counts = votes[topology_->port(peer).node];
      counts.resize(std::max(counts.size(), place + 1));
      ++counts[place];
    }
  }
  for (const auto& [node, counts] : votes)
    rails_[node] = std::ranges::max_element(counts) - counts.begin();
}

const Inventory::Server* Inventory::server_of(NodeIndex node) const {
  return owners_[node] == none || topology_->node(node).is_switch() ? nullptr
                                                                    : &servers_[owners_[node]];
}

const Inventory::Chassis* Inventory::chassis_of(NodeIndex node) const {
  return owners_[node] != none && topology_->node(node).is_switch() ? &chassis_[owners_[node]]
                                                                    : nullptr;
}

std::optional<unsigned> Inventory::rail_of(PortIndex port) const {
  const PortIndex peer = topology_->port(port).peer;
  if (peer == no_port || server_of(topology_->port(port).node) == nullptr) return std::nullopt;
  const std::uint32_t rail = rails_[topology_->port(peer).node];
  return rail == none ? std::nullopt : std::optional(rail);
}

}  // namespace weft
