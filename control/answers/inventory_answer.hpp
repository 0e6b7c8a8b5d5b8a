#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/request.hpp"

namespace weft::control {

/// The nodes that a request's field names, or all if it has none.
class NodeChoice {
 public:
  NodeChoice() = default;
  NodeChoice(const Subnet& subnet, const Request& request, const char* field = "node");

  bool is_everything() const { return chosen_.empty(); }
  bool has(NodeIndex node) const { return is_everything() || (node != no_node && chosen_[node]); }
  /// By node; empty for all.
  const std::vector<bool>& flags() const { return chosen_; }

 private:
  std::vector<bool> chosen_;
};

/// Adds to a node's row its server, tier, chassis, or the switch that it is part of.
void add_inventory_facts(Json& row, const Inventory& inventory, NodeIndex node);

/// The counts of switches, end ports, links, servers and aggregation nodes.
Json census_json(const Inventory& inventory);

// The answers to the commands of these names, each as its line.

std::string list_servers(const FabricState& state, const Request& request);
std::string list_switches(const FabricState& state, const Request& request);
std::string export_topology(const FabricState& state, const Request& request);

}  // namespace weft::control
