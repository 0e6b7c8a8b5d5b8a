#include "core/inspect/cabling/link_checks.hpp"

#include <map>

#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/stages/links/quarantine.hpp"

namespace weft {
namespace {

using PortSpeeds = std::vector<std::optional<LinkSpeed>>;

/// By port: the speed of its link, unless that is the one inside a switch to its aggregation node.
PortSpeeds outer_link_speeds(const Topology& topology) {
  PortSpeeds speeds(topology.ports().size());
  for (const PortIndex port : topology.port_indices()) {
    if (topology.port(port).peer != no_port) speeds[port] = active_speed(topology, port);
  }
  for (const NodeIndex node : topology.node_indices()) {
    if (!is_aggregation_node(topology, node)) continue;
    const PortIndex port = topology.node(node).port(1);
    if (const PortIndex peer = topology.port(port).peer; peer != no_port)
      speeds[port] = speeds[peer] = std::nullopt;
  }
  return speeds;
}

/// By port: the speed that more than two thirds of its siblings have. Siblings are the links from
/// one switch to devices of one tier and model.
PortSpeeds usual_speeds(const Inventory& inventory, const PortSpeeds& speeds) {
  const Topology& topology = inventory.topology();
  PortSpeeds usual(topology.ports().size());
  for (const NodeIndex node : inventory.switches()) {
    std::map<std::tuple<NodeType, unsigned, std::uint16_t>, std::vector<PortIndex>> families;
    for (const PortIndex port : topology.node(node).ports()) {
      if (!speeds[port]) continue;
      const NodeIndex far = topology.port(topology.port(port).peer).node;
      const NodeInfo& info = topology.node(far).info;
      families[{info.type, inventory.tiers().of(far).value_or(0), info.device_id}].push_back(port);
    }
    for (auto& [family, ports] : families) {
      const auto rate_of = [&](PortIndex port) { return speeds[port]->megabits(); };
      std::ranges::sort(ports, {}, rate_of);
      const PortIndex middle = ports[ports.size() / 2];
      const std::size_t alike = std::ranges::count(ports, rate_of(middle), rate_of);
      if (alike < 2 || 3 * alike <= 2 * (ports.size() - 1)) continue;
      for (const PortIndex port : ports) usual[port] = speeds[middle];
    }
  }
  return usual;
}

LaneSpeed fastest_in_use(const PortSpeeds& speeds) {
  LaneSpeed fastest = LaneSpeed::sdr;
  for (const auto& link : speeds) {
    if (link) fastest = std::max(fastest, link->speed);
  }
  return fastest;
}

std::string spelt_out(LinkSpeed speed) {
  return fmt::format("{:g} Gb/s ({})", speed.megabits() / 1000.0, speed.name());
}

/// Adds a finding if the link is below this speed, and says whether it did.
bool report_if_below(const Topology& topology, PortIndex port, LinkSpeed active,
                     std::optional<LinkSpeed> wanted, std::string_view because,
                     std::vector<Finding>& findings) {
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
  const PortSpeeds speeds = outer_link_speeds(topology);
  const PortSpeeds usual = usual_speeds(inventory, speeds);
  const LaneSpeed fastest = fastest_in_use(speeds);
  const auto rank = [&](PortIndex end) {
    return std::pair{!topology.node_of(end).is_switch(), end};
  };
  std::vector<Finding> findings;
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = topology.port(port).peer;
    if (!speeds[port] || rank(peer) < rank(port)) continue;
    const auto report = [&](std::optional<LinkSpeed> wanted, std::string_view because) {
      return report_if_below(topology, port, *speeds[port], wanted, because, findings);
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
