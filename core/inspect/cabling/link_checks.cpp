#include "core/inspect/cabling/link_checks.hpp"

#include <map>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/stages/links/quarantine.hpp"

namespace weft {
namespace {

/// Whether a port has a link, and that is not the one inside a switch to its aggregation node.
bool has_outer_link(const Topology& topology, PortIndex port) {
  const PortIndex peer = topology.port(port).peer;
  return peer != no_port && !is_aggregation_node(topology, topology.port(port).node) &&
         !is_aggregation_node(topology, topology.port(peer).node);
}

/// By port: the speed that more than two thirds of its siblings have. Siblings are the links from
/// one switch to devices of one tier and model.
std::vector<std::optional<LinkSpeed>> usual_speeds(const Inventory& inventory) {
  const Topology& topology = inventory.topology();
  std::vector<std::optional<LinkSpeed>> usual(topology.ports().size());
  for (const NodeIndex node : inventory.switches()) {
    std::map<std::tuple<NodeType, unsigned, std::uint16_t>, std::vector<PortIndex>> families;
    for (const PortIndex port : topology.node(node).ports()) {
      if (!has_outer_link(topology, port)) continue;
      const NodeIndex far = topology.port(topology.port(port).peer).node;
      const NodeInfo& info = topology.node(far).info;
      families[{info.type, inventory.tiers().of(far).value_or(0), info.device_id}].push_back(port);
    }
    for (auto& [family, ports] : families) {
      const auto rate_of = [&](PortIndex port) { return active_speed(topology, port).megabits(); };
      std::ranges::sort(ports, {}, rate_of);
      const PortIndex middle = ports[ports.size() / 2];
      const std::size_t alike = std::ranges::count(ports, rate_of(middle), rate_of);
      if (alike < 2 || 3 * alike <= 2 * (ports.size() - 1)) continue;
      for (const PortIndex port : ports) usual[port] = active_speed(topology, middle);
    }
  }
  return usual;
}

LaneSpeed fastest_in_use(const Topology& topology) {
  LaneSpeed fastest = LaneSpeed::sdr;
  for (const PortIndex port : topology.port_indices()) {
    if (has_outer_link(topology, port))
      fastest = std::max(fastest, active_speed(topology, port).speed);
  }
  return fastest;
}

std::string spelt_out(LinkSpeed speed) {
  return fmt::format("{:g} Gb/s ({})", speed.megabits() / 1000.0, speed.name());
}

/// Adds a finding if the link is below this speed, and says whether it did.
bool report_if_below(const Topology& topology, PortIndex port, std::optional<LinkSpeed> wanted,
                     std::string_view because, std::vector<Finding>& findings) {
  const LinkSpeed active = active_speed(topology, port);
  if (!wanted || active.megabits() >= wanted->megabits()) return false;
  const bool is_slow = megabits(active.speed) < megabits(wanted->speed);
  Finding& finding = findings.emplace_back();
  finding.kind = is_slow ? Finding::Kind::slow : Finding::Kind::narrow;
  finding.add_link(topology, port);
  finding.text =
      fmt::format("the link from {} to {} runs at {}, where {} {}", finding.found[0].brief(),
                  finding.found[1].brief(), spelt_out(active), because, spelt_out(*wanted));
  finding.advice = "reseat the cable, and replace it if that does not help";
  return true;
}

}  // namespace

std::vector<Finding> find_slow_links(const Inventory& inventory,
                                     std::span<const Cabling::Cable* const> as_expected) {
  const Topology& topology = inventory.topology();
  const auto usual = usual_speeds(inventory);
  const LaneSpeed fastest = fastest_in_use(topology);
  const auto rank = [&](PortIndex end) {
    return std::pair{!topology.node_of(end).is_switch(), end};
  };
  std::vector<Finding> findings;
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = topology.port(port).peer;
    if (!has_outer_link(topology, port) || rank(peer) < rank(port)) continue;
    const auto report = [&](std::optional<LinkSpeed> wanted, std::string_view because) {
      return report_if_below(topology, port, wanted, because, findings);
    };
    if (!as_expected.empty() && as_expected[port] != nullptr && as_expected[port]->speed) {
      report(as_expected[port]->speed, "it should have");
      continue;
    }
    // A speed that no link has is one that the site's cables do not carry.
    LinkSpeed allowed = allowed_speed(topology, port);
    allowed.speed = std::min(allowed.speed, fastest);
    if (report(allowed, "its ends allow") || report(usual[port], "its siblings have")) continue;
    report(usual[peer], "its siblings have");
  }
  return findings;
}

std::vector<Finding> find_tier_breaks(const SwitchTiers& tiers,
                                      std::span<const Cabling::Cable* const> as_expected) {
  const Topology& topology = tiers.graph.topology();
  std::vector<Finding> findings;
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = topology.port(port).peer;
    if (!tiers.is_tree || !joins_switches(topology, port) || peer < port) continue;
    const unsigned near = *tiers.of(topology.port(port).node);
    const unsigned far = *tiers.of(topology.port(peer).node);
    if (near + 1 == far || far + 1 == near ||
        (!as_expected.empty() && as_expected[port] != nullptr))
      continue;
    Finding& finding = findings.emplace_back();
    finding.kind = Finding::Kind::breaks_tiers;
    finding.add_link(topology, port);
    finding.text = fmt::format("the cable from {} to {} joins {}", finding.found[0].brief(),
                               finding.found[1].brief(),
                               near == far ? fmt::format("two ports of tier {}", near)
                                           : fmt::format("tier {} to tier {}", near, far));
    finding.advice = "move one end to a switch of the next tier, or pull it";
  }
  return findings;
}

}  // namespace weft
