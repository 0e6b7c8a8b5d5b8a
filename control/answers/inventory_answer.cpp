#include "control/answers/inventory_answer.hpp"

#include "core/base/text.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "core/inspect/export/formats.hpp"
#include "core/inspect/names.hpp"
#include "core/sweep/verdict.hpp"

namespace weft::control {
namespace {

constexpr std::array<std::string_view, 6> topology_formats{
    "slurm", "slurm-block", "kubernetes", "ibnetdiscover", "dot", "json"};

Json number_or_null(std::optional<unsigned> number) { return number ? Json(*number) : Json(); }

Json name_or_null(const std::string& name) { return name.empty() ? Json() : Json(printable(name)); }

Json server_row(const FabricState& state, const Inventory::Server& server) {
  const Inventory& inventory = state.cabling->inventory;
  const Topology& topology = inventory.topology();
  Json ports = Json::array();
  for (const PortIndex port : server.ports) {
    const PortIndex peer = topology.port(port).peer;
    const LidRange lids = state.subnet->lids.of(port);
    Json& row = ports.emplace_back(port_json(topology, port));
    row["port_guid"] = hex(topology.port(port).guid);
    row["lid"] = lids.assigned() ? Json(raw(lids.base)) : Json();
    row["rail"] = number_or_null(inventory.rail_of(port));
    row["peer"] = peer == no_port ? Json() : port_json(topology, peer);
    row["gbps"] = peer == no_port ? Json() : Json(active_speed(topology, port).megabits() / 1000.0);
  }
  return {{"name", name_or_null(server.name)}, {"ports", std::move(ports)}};
}

Json switch_row(const FabricState& state, NodeIndex node) {
  const Inventory& inventory = state.cabling->inventory;
  const Topology& topology = inventory.topology();
  const LidRange lids = state.subnet->lids.of(topology.node(node).first_port);
  const SwitchGraph& graph = inventory.tiers().graph;
  Json row = node_json(topology, node);
  row["lid"] = lids.assigned() ? Json(raw(lids.base)) : Json();
  add_inventory_facts(row, inventory, node);
  row["host_links"] = graph.host_count(graph.switch_of(node));
  row["switch_links"] = graph.links(graph.switch_of(node)).size();
  row["aggregation_node"] = nullptr;
  for (const PortIndex port : topology.node(node).ports()) {
    const PortIndex peer = topology.port(port).peer;
    if (peer != no_port && is_aggregation_node(topology, topology.port(peer).node))
      row["aggregation_node"] = hex(topology.node_of(peer).guid());
  }
  row["drained"] = state.holds.drains.switches.contains(topology.node(node).guid());
  return row;
}

Json inventory_json(const FabricState& state) {
  const Inventory& inventory = state.cabling->inventory;
  const Topology& topology = inventory.topology();
  Json switches = Json::array();
  Json servers = Json::array();
  Json links = Json::array();
  for (const NodeIndex node : inventory.switches()) switches.push_back(switch_row(state, node));
  for (const auto& server : inventory.servers()) servers.push_back(server_row(state, server));
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = topology.port(port).peer;
    if (peer == no_port || peer < port || is_aggregation_node(topology, topology.port(port).node) ||
        is_aggregation_node(topology, topology.port(peer).node))
      continue;
    links.push_back({{"port", port_json(topology, port)},
                     {"peer", port_json(topology, peer)},
                     {"speed", active_speed(topology, port).name()},
                     {"gbps", active_speed(topology, port).megabits() / 1000.0}});
  }
  Json answer = new_answer();
  answer["tree"] = inventory.tiers().is_tree;
  answer["switches"] = std::move(switches);
  answer["servers"] = std::move(servers);
  answer["links"] = std::move(links);
  return answer;
}

std::string scheduler_text(const FabricState& state, const Request& request,
                           std::string_view format) {
  const ServerTree tree =
      ServerTree::of(state.cabling->inventory, NodeChoice(*state.subnet, request, "nodes").flags());
  if (tree.levels.empty()) {
    throw Refused("refused",
                  "no adapter on a switch has a description that begins with its host's name; "
                  "run rdma-ndd on the hosts, or use a node name map");
  }
  if (format == "slurm") return format_slurm_tree(tree);
  if (format == "slurm-block") return format_slurm_blocks(tree);
  const std::vector<std::string> keys = request.texts("labels");
  for (const std::string& key : keys) {
    if (!is_label_key(key))
      throw Refused("bad_request", fmt::format("\"{}\" is not the key of a label", printable(key)));
  }
  return format_kubernetes_labels(tree, keys);
}

}  // namespace

NodeChoice::NodeChoice(const Subnet& subnet, const Request& request, const char* field) {
  if (!request.has(field)) return;
  chosen_.resize(subnet.topology->node_limit());
  for (const Named& each : find_all_named(subnet, request.text(field))) chosen_[each.node] = true;
}

void add_inventory_facts(Json& row, const Inventory& inventory, NodeIndex node) {
  const Topology& topology = inventory.topology();
  if (topology.node(node).is_switch()) {
    const Inventory::Chassis* chassis = inventory.chassis_of(node);
    row["tier"] = number_or_null(inventory.tiers().of(node));
    row["chassis"] = nullptr;
    if (chassis != nullptr) row["chassis"] = place_json(chassis->name, chassis->guid, std::nullopt);
  } else if (const Inventory::Server* server = inventory.server_of(node)) {
    row["server"] = name_or_null(server->name);
  } else if (is_aggregation_node(topology, node)) {
    const PortIndex peer = topology.port(topology.node(node).port(1)).peer;
    if (peer != no_port) row["part_of"] = node_json(topology, topology.port(peer).node);
  }
}

Json census_json(const Inventory& inventory) {
  const Topology& topology = inventory.topology();
  const Census census = Census::of(topology);
  const auto is_inside = [&](NodeIndex node) { return is_aggregation_node(topology, node); };
  const auto is_named = [](const Inventory::Server& server) { return !server.name.empty(); };
  return {{"switches", census.switches},
          {"hosts", census.hosts},
          {"links", census.links},
          {"servers", std::ranges::count_if(inventory.servers(), is_named)},
          {"aggregation_nodes", std::ranges::count_if(topology.node_indices(), is_inside)}};
}

std::string list_servers(const FabricState& state, const Request& request) {
  const Topology& topology = *state.subnet->topology;
  const NodeChoice choice(*state.subnet, request);
  // A switch stands for the servers that are cabled to it.
  const auto is_chosen = [&](PortIndex port) {
    const PortIndex peer = topology.port(port).peer;
    return choice.has(topology.port(port).node) ||
           (peer != no_port && choice.has(topology.port(peer).node));
  };
  Listing listing("servers");
  for (const Inventory::Server& server : state.cabling->inventory.servers()) {
    if (std::ranges::any_of(server.ports, is_chosen)) listing.add(server_row(state, server));
  }
  return std::move(listing).line();
}

std::string list_switches(const FabricState& state, const Request& request) {
  const NodeChoice choice(*state.subnet, request);
  Listing listing("switches");
  for (const NodeIndex node : state.cabling->inventory.switches()) {
    if (choice.has(node)) listing.add(switch_row(state, node));
  }
  return std::move(listing).line();
}

std::string export_topology(const FabricState& state, const Request& request) {
  const std::string format = request.text("format");
  const std::size_t place = std::ranges::find(topology_formats, format) - topology_formats.begin();
  if (place == topology_formats.size())
    throw unknown_word("bad_request", "format", format, topology_formats);
  const bool is_for_scheduler = place < 3;
  if (request.has("nodes") && !is_for_scheduler)
    throw Refused("bad_request", "only the formats for Slurm and Kubernetes take \"nodes\"");
  if (request.has("labels") && format != "kubernetes")
    throw Refused("bad_request", "only the format for Kubernetes takes \"labels\"");
  if (format == "json") return to_line(inventory_json(state));
  Json answer = new_answer();
  answer["text"] = is_for_scheduler  ? scheduler_text(state, request, format)
                   : format == "dot" ? format_dot(state.cabling->inventory)
                                     : format_topology(to_blueprint(*state.subnet->topology));
  return to_line(answer);
}

}  // namespace weft::control
