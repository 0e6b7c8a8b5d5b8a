#include "control/answers/port_maintenance.hpp"

#include "control/answers/draining.hpp"
#include "core/base/text.hpp"
#include "core/fabric/discovery/changes.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/names.hpp"
#include "core/stages/links/port_disabling.hpp"

namespace weft::control {
namespace {

constexpr std::size_t most_ports_named = 4;

bool is_one_port(const Topology& topology, const Named& named) {
  return named.port != no_port && topology.port(named.port).number != 0;
}

std::vector<PortIndex> ports_named(const Subnet& subnet, std::string_view name) {
  const Topology& topology = *subnet.topology;
  std::vector<PortIndex> ports;
  for (const Named& named : find_all_named(subnet, name)) {
    for (const PortIndex port : topology.node(named.node).ports() | std::views::drop(1)) {
      if (!is_one_port(topology, named) || port == named.port) ports.push_back(port);
    }
  }
  return ports;
}

/// The switch port to disable for a port's link: one that SMPs still reach afterwards.
PortIndex port_to_disable(const Topology& topology, PortIndex port) {
  const PortIndex peer = topology.port(port).peer;
  const auto refuse = [&](std::string_view why) {
    return Refused("refused",
                   fmt::format("{} cannot be disabled: {}", topology.port_name(port), why));
  };
  if (port == topology.sm_port() || peer == topology.sm_port())
    throw refuse("that is the SM's own link");
  if (topology.node_of(port).is_switch() && (peer == no_port || topology.last_hop(port) != peer))
    return port;
  if (peer == no_port || !topology.node_of(peer).is_switch())
    throw refuse("no switch is at either end, so nothing could enable it again");
  return peer;
}

/// A host has left the fabric with its link, and goes by the name that it had.
std::vector<PortIndex> ports_towards_lost(const FabricState& state, std::string_view name) {
  std::vector<PortIndex> ports;
  for (const DownLink& link : state.down_links) {
    for (const std::size_t side : {0, 1}) {
      const DownLink::End& far = link.ends[1 - side];
      const PortIndex port = port_of(*state.subnet->topology, link.ends[side]);
      if (port != no_port && !far.is_switch &&
          (guid_in(name) ? guid_in(name) == far.node : answers_to(far.name, name)))
        ports.push_back(port);
    }
  }
  return ports;
}

}  // namespace

std::vector<PortIndex> add_disabled(const Subnet& subnet, std::string_view name,
                                    const MaintenanceNote& note, Drains& drains) {
  const Topology& topology = *subnet.topology;
  for (const Named& named : find_all_named(subnet, name)) {
    if (topology.node(named.node).is_switch() && !is_one_port(topology, named)) {
      throw BadName(fmt::format("{} is a whole switch: name its ports, as in {}/1, or drain it",
                                topology.name(named.node), brief_name(topology, named.node)));
    }
  }
  std::set<PortIndex> chosen;
  for (const PortIndex named : ports_named(subnet, name)) {
    if (topology.port(named).seen && !chosen.contains(topology.port(named).peer))
      chosen.insert(port_to_disable(topology, named));
  }
  if (chosen.empty()) throw Refused("refused", fmt::format("{} has no link", printable(name)));
  for (const PortIndex port : chosen) {
    Drains::DisabledPort& disabled = drains.disabled[PortId::of(topology.port(port))];
    disabled.note = note;
    if (topology.port(port).peer != no_port)
      disabled.peer = PortId::of(topology.port(topology.port(port).peer));
  }
  return {chosen.begin(), chosen.end()};
}

std::vector<PortIndex> remove_disabled(const FabricState& state, std::string_view name,
                                       Drains& drains) {
  const Topology& topology = *state.subnet->topology;
  std::vector<PortIndex> named = ports_towards_lost(state, name);
  std::size_t forgotten = 0;
  try {
    std::ranges::copy(ports_named(*state.subnet, name), std::back_inserter(named));
  } catch (const BadName&) {
    // A switch that has gone for good goes by its GUID.
    forgotten = std::erase_if(drains.disabled, [&](const auto& each) {
      return each.first.guid == guid_in(name) && find_port(topology, each.first) == no_port;
    });
    if (named.empty() && forgotten == 0) throw;
  }
  std::set<PortIndex> chosen;
  for (const PortIndex port : named) {
    const PortId id = PortId::of(topology.port(port));
    if (is_disabled(topology, port) && topology.node_of(port).is_switch()) chosen.insert(port);
    std::erase_if(drains.disabled, [&](const auto& each) {
      if (!topology.port(port).seen || (each.first != id && each.second.peer != id)) return false;
      if (const PortIndex own = find_port(topology, each.first); own != no_port) chosen.insert(own);
      return true;
    });
  }
  if (chosen.empty() && forgotten == 0)
    throw Refused("refused", fmt::format("no port of {} is disabled", printable(name)));
  return {chosen.begin(), chosen.end()};
}

std::vector<PortIndex> find_quarantined(const FabricState& state, std::string_view name) {
  const Topology& topology = *state.subnet->topology;
  std::set<PortIndex> found;
  for (const PortIndex port : ports_named(*state.subnet, name)) {
    const PortIndex peer = topology.port(port).peer;
    if (peer != no_port && !found.contains(peer) &&
        link_state(*state.subnet, state.holds.drains, port) == "quarantined")
      found.insert(port);
  }
  if (found.empty())
    throw Refused("refused", fmt::format("no link of {} is quarantined", printable(name)));
  return {found.begin(), found.end()};
}

std::string why_not_disabled(const Subnet& before, std::span<const PortIndex> ports,
                             const DryRunResult& result) {
  if (!result.view) return why_not_drained(result, {});
  const Topology& after = *result.subnet->topology;
  for (const PortIndex port : ports) {
    const PortIndex same = same_port(*before.topology, port, after);
    if (same != no_port && joins_switches(after, same) && result.subnet->parameters[same].usable)
      return fmt::format("there is no way round {}", brief_port_name(after, same));
  }
  return {};
}

std::string name_ports(const Topology& topology, std::span<const PortIndex> ports) {
  std::vector<std::string> names;
  for (const PortIndex port : ports | std::views::take(most_ports_named))
    names.push_back(brief_port_name(topology, port));
  if (ports.size() > names.size())
    return fmt::format("{} and {} more", fmt::join(names, ", "), ports.size() - names.size());
  return names.empty() ? "the ports of a switch that has gone"
                       : fmt::format("{}", fmt::join(names, ", "));
}

Json disabled_ports_json(const FabricState& state) {
  const Topology& topology = *state.subnet->topology;
  const auto& wanted = state.holds.drains.disabled;
  Json all = Json::array();
  for (const auto& [id, disabled] : wanted) {
    const PortIndex port = find_port(topology, id);
    Json row{
        {"port", port == no_port ? place_json("", id.guid, id.number) : port_json(topology, port)},
        {"in_force", port != no_port && is_disabled(topology, port)}};
    add_note(row, disabled.note);
    all.push_back(std::move(row));
  }
  for (const PortIndex port : topology.port_indices()) {
    if (!is_disabled(topology, port) || wanted.contains(PortId::of(topology.port(port)))) continue;
    Json row{{"port", port_json(topology, port)}, {"in_force", true}};
    add_note(row, {});
    all.push_back(std::move(row));
  }
  return all;
}

}  // namespace weft::control
