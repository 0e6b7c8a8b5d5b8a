#include "control/answers/draining.hpp"

#include "core/base/text.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/capacity.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/names.hpp"
#include "core/stages/routing/quality.hpp"

namespace weft::control {
namespace {

constexpr std::size_t most_targets_named = 4;

/// A link, by one of its ports, or with no port a whole switch.
struct DrainTarget {
  NodeIndex node = no_node;
  PortIndex port = no_port;

  std::string name(const Topology& topology) const {
    if (port == no_port) return topology.name(node);
    const PortIndex peer = topology.port(port).peer;
    if (peer == no_port) return topology.port_name(port);
    return fmt::format("the link from {} to {}", topology.port_name(port),
                       topology.port_name(peer));
  }
};

std::vector<DrainTarget> drain_targets(const Subnet& subnet, std::string_view name) {
  std::vector<DrainTarget> targets;
  for (const Named& named : find_all_named(subnet, name)) {
    const bool whole = named.port == no_port || subnet.topology->port(named.port).number == 0;
    targets.push_back({named.node, whole ? no_port : named.port});
  }
  return targets;
}

std::string some_of(std::span<const std::string> names) {
  const auto first = names.first(std::min(names.size(), most_targets_named));
  return fmt::format(
      "{}{}", fmt::join(first, ", "),
      names.size() > first.size() ? fmt::format(" and {} more", names.size() - first.size()) : "");
}

void check_drainable(const Topology& topology, DrainTarget target) {
  const auto refuse = [&](const std::string& why) {
    throw Refused("refused", fmt::format("{} cannot be drained: {}", target.name(topology), why));
  };
  const auto faces_host = [&](PortIndex port) {
    return topology.port(port).peer != no_port && is_host_port(topology, topology.port(port).peer);
  };
  if (!topology.node(target.node).is_switch() ||
      (target.port != no_port && faces_host(target.port)))
    refuse("a host's port has no other link; only switches and links between them can be");
  if (target.port != no_port) {
    if (!joins_switches(topology, target.port)) refuse("it has no cable");
  } else if (const auto hosts =
                 std::ranges::count_if(topology.node(target.node).ports(), faces_host)) {
    refuse(fmt::format("{} would be cut off; drain single links of it", counted(hosts, "host")));
  }
}

Json drained_end(const Topology& topology, PortId id) {
  const PortIndex port = find_port(topology, id);
  return port == no_port ? place_json("", id.guid, id.number) : port_json(topology, port);
}

/// What a switch that has left the fabric was called.
std::string_view last_name_of(const FabricState& state, Guid node) {
  for (const DownLink& link : state.down_links) {
    for (const DownLink::End& end : link.ends) {
      if (end.node == node) return end.name;
    }
  }
  return {};
}

Refused not_drained(const FabricState& state, std::string_view name) {
  std::vector<std::string> names;
  for (const Json& drain : drains_json(state, state.holds.drains)) {
    const Json& place = drain.contains("node") ? drain.at("node") : drain.at("port");
    const std::string own = place.value("short_name", place.at("name").get<std::string>());
    names.push_back((own.empty() ? place.at("guid").get<std::string>() : own) +
                    (place.contains("port") ? "/" + place.at("port").dump() : ""));
  }
  return {"refused", fmt::format("{} is not drained; {}", printable(name),
                                 names.empty() ? "nothing is" : "drained are " + some_of(names))};
}

Json share_json(Capacity::Share share) {
  return {{"share", share.fraction()},
          {"gbps", share.left_megabits / 1000.0},
          {"cabled_gbps", share.cabled_megabits / 1000.0}};
}

}  // namespace

std::string add_drains(const Subnet& subnet, std::string_view name, const MaintenanceNote& note,
                       Drains& drains) {
  const Topology& topology = *subnet.topology;
  std::vector<std::string> names;
  for (const DrainTarget target : drain_targets(subnet, name)) {
    check_drainable(topology, target);
    names.push_back(target.name(topology));
    PortId key{topology.node(target.node).guid()};
    if (target.port == no_port) {
      drains.switches.insert(key.guid);
    } else {
      const PortId end = PortId::of(topology.port(target.port));
      const PortId other_end = PortId::of(topology.port(topology.port(target.port).peer));
      key = std::min(end, other_end);
      drains.links[key] = std::max(end, other_end);
    }
    drains.notes[key] = note;
  }
  return some_of(names);
}

std::string remove_drains(const FabricState& state, std::string_view name, Drains& drains) {
  const Topology& topology = *state.subnet->topology;
  std::vector<std::string> names;
  const auto remove_switch = [&](Guid guid) {
    drains.notes.erase({guid});
    return drains.switches.erase(guid) > 0;
  };
  for (const Guid guid : std::set(drains.switches)) {
    const std::string_view last = last_name_of(state, guid);
    const bool fits = guid_in(name) ? guid_in(name) == guid : answers_to(last, name);
    if (topology.find_node(guid) == no_node && fits && remove_switch(guid))
      names.push_back(last.empty() ? hex(guid) : brief_name(last, guid));
  }
  try {
    for (const DrainTarget target : drain_targets(*state.subnet, name)) {
      bool found = target.port == no_port && remove_switch(topology.node(target.node).guid());
      if (target.port != no_port) {
        for (const PortIndex end : {target.port, topology.port(target.port).peer})
          found |= end != no_port && drains.restore(PortId::of(topology.port(end)));
      }
      if (found) names.push_back(target.name(topology));
    }
  } catch (const BadName&) {
    if (names.empty()) throw;
  }
  if (names.empty()) throw not_drained(state, name);
  return some_of(names);
}

std::string why_not_drained(const DryRunResult& result, const Drains& drains) {
  if (!result.view) {
    const EngineRefusal& first = result.routing.refusals.front();
    return fmt::format("{} could not route the rest: {}", first.engine, first.reason);
  }
  const SwitchGraph& graph = *result.view->routes->graph;
  const RouteQuality quality = measure_quality(*result.view->routes, 0);
  for (const auto& link : graph.links()) {
    const PortIndex port = graph.node(link.from).port(link.port);
    if (quality.routes_by_link[graph.index_of(link)] > 0 && drains.covers(graph.topology(), port)) {
      return fmt::format("hosts have no way round {}",
                         DrainTarget{graph.node_index(link.from), port}.name(graph.topology()));
    }
  }
  return {};
}

Json drains_json(const FabricState& state, const Drains& drains) {
  const Topology& topology = *state.subnet->topology;
  Json all = Json::array();
  const auto add = [&](Json row, PortId key, bool is_there) {
    row["present"] = is_there;
    add_note(row, drains.notes.contains(key) ? drains.notes.at(key) : MaintenanceNote{});
    all.push_back(std::move(row));
  };
  for (const Guid guid : drains.switches) {
    const NodeIndex node = topology.find_node(guid);
    const Json place = node == no_node ? place_json(last_name_of(state, guid), guid, {})
                                       : node_json(topology, node);
    add({{"node", place}}, {guid}, node != no_node);
  }
  for (const auto& [end, other_end] : drains.links) {
    const PortIndex port = find_port(topology, end);
    add({{"port", drained_end(topology, end)}, {"peer", drained_end(topology, other_end)}}, end,
        port != no_port && topology.port(port).peer != no_port);
  }
  return all;
}

void add_note(Json& row, const MaintenanceNote& note) {
  const std::chrono::system_clock::time_point since{std::chrono::seconds(note.since)};
  row["reason"] = note.reason.empty() ? Json() : Json(note.reason);
  row["owner"] = note.owner.empty() ? Json() : Json(note.owner);
  row["since"] = note.since == 0 ? Json() : Json(utc_text(since));
}

Json capacity_json(const Subnet& subnet, const SwitchTiers& tiers, const Drains& drains) {
  const Capacity capacity = Capacity::of(subnet, tiers, drains);
  Json answer = share_json(capacity.whole);
  answer["least"] = nullptr;
  if (capacity.tightest == no_node) return answer;
  answer["least"] = share_json(capacity.of_tightest);
  answer["least"]["node"] = node_json(*subnet.topology, capacity.tightest);
  return answer;
}

}  // namespace weft::control
