#include "control/answers/listings.hpp"

#include "control/answers/health.hpp"
#include "control/answers/inventory_answer.hpp"
#include "core/base/text.hpp"
#include "core/fabric/discovery/changes.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/key_states.hpp"
#include "core/inspect/names.hpp"
#include "core/inspect/vl_share.hpp"
#include "core/stages/links/port_disabling.hpp"

namespace weft::control {
namespace {

std::string_view type_name(NodeType type) {
  if (type == NodeType::switch_node) return "switch";
  return type == NodeType::router ? "router" : "adapter";
}

Json lid_json(LidRange lids) { return lids.assigned() ? Json(raw(lids.base)) : Json(); }

Json node_row(const FabricState& state, NodeIndex index) {
  const Topology& topology = *state.subnet->topology;
  const Node& node = topology.node(index);
  Json end_ports = Json::array();
  unsigned cabled = 0;
  for (const PortIndex port : node.ports()) {
    if (topology.port(port).peer != no_port) ++cabled;
    if (!topology.is_end_port(port)) continue;
    const LidRange lids = state.subnet->lids.of(port);
    end_ports.push_back({{"port", topology.port(port).number},
                         {"guid", hex(topology.port(port).guid)},
                         {"lid", lid_json(lids)},
                         {"lmc", lids.lmc}});
    if (const auto rail = state.cabling->inventory.rail_of(port)) end_ports.back()["rail"] = *rail;
  }
  Json row = node_json(topology, index);
  row["description"] = printable(node.description);
  row["type"] = type_name(node.info.type);
  row["ports"] = node.info.port_count;
  row["links"] = cabled;
  row["drained"] = state.holds.drains.switches.contains(node.guid());
  row["end_ports"] = std::move(end_ports);
  add_inventory_facts(row, state.cabling->inventory, index);
  return row;
}

void add_quarantine(Json& row, const LinkHolds& holds, const Topology& topology, PortIndex port) {
  const auto hold = holds.quarantine.find(topology, port);
  if (!hold) return;
  const auto now = std::chrono::system_clock::now();
  row["faults"] = hold->faults;
  row["since"] = utc_text(now + (hold->since - holds.time));
  row["until"] = utc_text(now + (hold->until - holds.time));
}

void add_link_facts(Json& row, const FabricState& state, PortIndex port) {
  const Topology& topology = *state.subnet->topology;
  row["peer"] = port_json(topology, topology.port(port).peer);
  row["state"] = link_state(*state.subnet, state.holds.drains, port);
  row["gbps"] = megabits(link_rate(topology, port)) / 1000.0;
  row["lanes"] = most_lanes(topology.port(port).info.width_active);
  row["narrow"] = is_narrow(topology, port);
  row["slow"] = state.cabling->is_slow(port);
  row["mtu"] = bytes_in(state.subnet->parameters[port].mtu);
  row["vls"] = state.subnet->parameters[port].data_vls;
  if (row["state"] == "quarantined") add_quarantine(row, state.holds, topology, port);
}

/// By the name that the node has now, if it is still there.
Json lost_end_json(const Topology& topology, const DownLink::End& end) {
  const PortIndex port = port_of(topology, end);
  return port == no_port ? place_json(end.name, end.node, end.port) : port_json(topology, port);
}

/// Calls `take` for each link of the chosen nodes, with the chosen end first, or else a switch's.
void for_each_link(const FabricState& state, const NodeChoice& choice, bool only_faults,
                   const std::function<void(Json)>& take) {
  const Topology& topology = *state.subnet->topology;
  for (const DownLink& link : state.down_links) {
    const auto is_chosen = [&](const auto& end) {
      return choice.has(topology.find_node(end.node));
    };
    const std::string_view why = lost_link_state(state, link);
    if (why.empty() || std::ranges::none_of(link.ends, is_chosen)) continue;
    Json row{{"port", lost_end_json(topology, link.ends[0])},
             {"peer", lost_end_json(topology, link.ends[1])},
             {"state", why},
             {"since", utc_text(link.since)}};
    if (const DownLink::End* cause = lost_link_cause(state, link))
      row["cause"] = place_json(cause->name, cause->node, std::nullopt);
    take(std::move(row));
  }
  const auto rank = [&](PortIndex port) {
    return std::tuple{!choice.has(topology.port(port).node), !topology.node_of(port).is_switch(),
                      port};
  };
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = topology.port(port).peer;
    if (peer == no_port || rank(peer) < rank(port)) continue;
    if (!choice.has(topology.port(port).node)) continue;
    if (only_faults && link_state(*state.subnet, state.holds.drains, port) == "active" &&
        !is_narrow(topology, port) && !state.cabling->is_slow(port))
      continue;
    Json row;
    row["port"] = port_json(topology, port);
    add_link_facts(row, state, port);
    take(std::move(row));
  }
}

Json sl2vl_json(const SubnetView& view, PortIndex port) {
  const Node& node = view.topology().node_of(port);
  std::map<std::vector<unsigned>, std::vector<unsigned>> inputs_by_map;
  for (unsigned input = 0; input <= (node.is_switch() ? node.info.port_count : 0); ++input) {
    std::vector<unsigned> vls(sl_count);
    for (std::uint8_t sl = 0; sl < sl_count; ++sl)
      vls[sl] = raw(view.qos->sl2vl(port, input)[Sl{sl}]);
    inputs_by_map[vls].push_back(input);
  }
  Json maps = Json::array();
  for (const auto& [vls, inputs] : inputs_by_map)
    maps.push_back({{"inputs", inputs}, {"vls", vls}});
  return maps;
}

Json arbitration_json(const Arbitration& arbitration, const PortParameters& parameters) {
  Json vls = Json::array();
  for (std::uint8_t vl = 0; vl < parameters.data_vls; ++vl) {
    const VlShare share = vl_share(arbitration, Vl{vl}, parameters.mtu);
    vls.push_back({{"vl", vl},
                   {"high_weight", share.high_weight},
                   {"low_weight", share.low_weight},
                   {"share", share.share}});
  }
  return {{"high_limit", arbitration.high_limit}, {"vls", std::move(vls)}};
}

std::string_view state_name(TableState state) {
  constexpr std::array<std::string_view, 3> names{"intended", "acknowledged", "refused"};
  return names[raw(state)];
}

void add_tables(Json& answer, const SubnetView& view, PortIndex port) {
  Json& keys = answer["pkeys"] = Json::array();
  for (const auto& [key, state, index] : keys_of(*view.pkeys, port)) {
    const Partition* partition = view.pkeys->partition(key);
    keys.push_back({{"index", index ? Json(*index) : Json()},
                    {"pkey", hex(key)},
                    {"partition", partition == nullptr ? Json() : Json(printable(partition->name))},
                    {"full", is_full_member(key)},
                    {"state", to_string(state)}});
  }
  if (!view.qos->enabled()) return;
  if (view.qos->takes_sl2vl(port)) {
    answer["sl2vl"] = sl2vl_json(view, port);
    answer["sl2vl_state"] = state_name(view.qos->sl2vl_state(port));
  }
  if (const Arbitration* arbitration = view.qos->arbitration(port)) {
    answer["arbitration"] = arbitration_json(*arbitration, view.subnet->parameters[port]);
    answer["arbitration_state"] = state_name(view.qos->arbitration_state(port));
  }
}

using Members = std::vector<std::pair<PortIndex, PortKey>>;

/// The GUIDs in a run-time partition that no port of the fabric has.
Json absent_members(const SubnetView& view, PKey key) {
  Json guids = Json::array();
  const Partition* const partition = view.pkeys->partition(key);
  if (partition == nullptr || !partition->is_run_time) return guids;
  for (const PartitionMember& member : partition->members) {
    if (view.topology().find_end_port(member.guid) == no_port) guids.push_back(hex(member.guid));
  }
  return guids;
}

/// `full` and `limited` count what ports hold. A partition that the files no longer have is null.
Json partition_row(PKey key, const Partition* partition, const Members& members) {
  std::map<std::string_view, std::size_t> counts;
  for (const PortKey& each : members | std::views::values) {
    ++counts[to_string(each.state)];
    if (each.state != KeyState::intended) ++counts[is_full_member(each.key) ? "full" : "limited"];
  }
  const Partition gone;
  const Partition& shown = partition == nullptr ? gone : *partition;
  Json row{{"name", partition == nullptr ? Json() : Json(printable(shown.name))},
           {"pkey", hex(key)},
           {"sl", raw(shown.sl)},
           {"ipoib", std::ranges::any_of(shown.groups, &DeclaredGroup::is_broadcast)}};
  for (const char* count : {"full", "limited", "intended", "revoked"}) row[count] = counts[count];
  row["where"] = location_json(shown.where);
  row["run_time"] = shown.is_run_time;
  return row;
}

}  // namespace

std::string list_nodes(const FabricState& state, const Request& request) {
  const Topology& topology = *state.subnet->topology;
  const NodeChoice choice(*state.subnet, request);
  std::vector<NodeIndex> nodes;
  std::ranges::copy_if(topology.node_indices(), std::back_inserter(nodes),
                       [&](NodeIndex node) { return choice.has(node); });
  if (!choice.is_everything()) {
    std::ranges::stable_sort(nodes, in_natural_order, [&](NodeIndex node) -> std::string_view {
      return topology.node(node).label();
    });
  }
  Listing listing("nodes");
  for (const NodeIndex node : nodes) listing.add(node_row(state, node));
  return std::move(listing).line();
}

std::string list_links(const FabricState& state, const Request& request) {
  Listing listing("links");
  for_each_link(state, NodeChoice(*state.subnet, request), request.flag("faults"),
                [&](const Json& row) { listing.add(row); });
  return std::move(listing).line();
}

Json faulty_links(const FabricState& state) {
  Json faults = Json::array();
  for_each_link(state, {}, true, [&](Json row) { faults.push_back(std::move(row)); });
  return faults;
}

std::string show_port(const FabricState& state, const Request& request) {
  const Topology& topology = *state.subnet->topology;
  const PortIndex index = find_named_port(*state.subnet, request.text("port"));
  const Port& port = topology.port(index);
  const LidRange lids = state.subnet->lids.of(topology.end_port_of(index));
  Json answer = new_answer();
  answer["port"] = port_json(topology, index);
  answer["port_guid"] = port.seen ? Json(hex(port.guid)) : Json();
  answer["lid"] = lid_json(lids);
  answer["lmc"] = lids.lmc;
  answer["peer"] = nullptr;
  answer["state"] = port.number == 0 ? "active" : "down";
  if (port.number != 0 && port.seen && port.info.state > PortState::down)
    answer["state"] = "isolated";
  if (is_disabled(topology, index)) answer["state"] = "disabled";
  if (port.peer != no_port) add_link_facts(answer, state, index);
  const PortIndex in_view =
      state.view ? same_port(topology, index, state.view->topology()) : no_port;
  if (in_view != no_port) add_tables(answer, *state.view, in_view);
  return to_line(answer);
}

std::string list_partitions(const SubnetView& view, const Request& request) {
  const Topology& topology = view.topology();
  const NodeChoice choice(*view.subnet, request);
  const bool with_members = request.flag("members") || !choice.is_everything();
  std::map<PKey, Members> members;
  std::set<PKey> of_chosen;
  for (const PortIndex port : topology.port_indices()) {
    if (!topology.is_end_port(port)) continue;
    for (const PortKey& each : memberships_of(*view.pkeys, port)) {
      members[base_of(each.key)].emplace_back(port, each);
      if (choice.has(topology.port(port).node)) of_chosen.insert(base_of(each.key));
    }
  }
  std::vector<PKey> keys;
  for (const Partition& partition : view.pkeys->config().partitions) keys.push_back(partition.pkey);
  for (const PKey key : members | std::views::keys) {
    if (view.pkeys->partition(key) == nullptr) keys.push_back(key);
  }
  Listing listing("partitions");
  for (const PKey key : keys) {
    if (!choice.is_everything() && !of_chosen.contains(key)) continue;
    Json row = partition_row(key, view.pkeys->partition(key), members[key]);
    if (with_members && choice.is_everything()) row["absent"] = absent_members(view, key);
    if (with_members) row["members"] = Json::array();
    for (const auto& [port, held] : members[key]) {
      if (!with_members || !choice.has(topology.port(port).node)) continue;
      Json& member = row["members"].emplace_back(port_json(topology, port));
      member["full"] = is_full_member(held.key);
      member["state"] = to_string(held.state);
    }
    listing.add(row);
  }
  return std::move(listing).line();
}

std::string list_groups(const SubnetView& view, const Groups& groups, const Request& request) {
  const Topology& topology = view.topology();
  const NodeChoice choice(*view.subnet, request);
  const bool with_members = request.flag("members") || !choice.is_everything();
  Listing listing("groups");
  for (const auto& [mgid, group] : groups) {
    Json members = Json::array();
    for (const Member& member : group->members) {
      const PortIndex port = with_members ? topology.find_end_port(member.port) : no_port;
      if (port == no_port || !choice.has(topology.port(port).node)) continue;
      Json& row = members.emplace_back(port_json(topology, port));
      row["member_guid"] = hex(member.guid);
      row["join_state"] = member.states;
    }
    if (!choice.is_everything() && members.empty()) continue;
    const GroupParameters& parameters = group->parameters;
    Json row{{"mgid", to_string(mgid)},         {"mlid", raw(group->mlid)},
             {"pkey", hex(parameters.pkey)},    {"sl", raw(parameters.sl)},
             {"mtu", bytes_in(parameters.mtu)}, {"gbps", megabits(parameters.rate) / 1000.0},
             {"declared", group->declared},     {"member_count", group->members.size()}};
    if (with_members) row["members"] = std::move(members);
    listing.add(row);
  }
  return std::move(listing).line();
}

}  // namespace weft::control
