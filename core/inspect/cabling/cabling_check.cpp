#include "core/inspect/cabling/cabling_check.hpp"

#include "core/inspect/cabling/link_checks.hpp"

namespace weft {
namespace {

/// Appends the findings that are about no link which an earlier one is about.
void append_unless_known(std::vector<Finding>& findings, std::vector<Finding> more,
                         const Topology& topology) {
  std::set<PortIndex> known;
  for (const Finding& finding : findings) {
    for (const PortIndex port : finding.links) known.insert({port, topology.port(port).peer});
  }
  for (Finding& finding : more) {
    const auto is_known = [&](PortIndex port) { return known.contains(port); };
    if (std::ranges::none_of(finding.links, is_known)) findings.push_back(std::move(finding));
  }
}

}  // namespace

std::string_view to_string(CablingBasis basis) {
  constexpr std::array<std::string_view, 3> names{"first_seen", "accepted", "file"};
  return names[raw(basis)];
}

CablingReport check_cabling(std::shared_ptr<const Topology> topology, const CablingTerms& terms) {
  CablingReport report{Inventory(std::move(topology)), terms.basis};
  const SwitchTiers& tiers = report.inventory.tiers();
  const Topology& fabric = report.inventory.topology();
  Comparison comparison = compare_cabling(terms.cabling, tiers, terms.drains, terms.partitions);
  if (terms.basis == CablingBasis::first_seen) {
    comparison.as_expected.clear();
    std::erase_if(comparison.findings, [](const Finding& each) {
      return each.kind == Finding::Kind::missing || each.kind == Finding::Kind::unexpected;
    });
    report.findings = find_tier_breaks(tiers, {});
    append_unless_known(report.findings, std::move(comparison.findings), fabric);
  } else {
    report.findings = std::move(comparison.findings);
    append_unless_known(report.findings, find_tier_breaks(tiers, comparison.as_expected), fabric);
  }
  for (Finding& finding : find_slow_links(report.inventory, comparison.as_expected)) {
    if (finding.kind == Finding::Kind::slow)
      report.slow_ports.insert({finding.links[0], fabric.port(finding.links[0]).peer});
    report.findings.push_back(std::move(finding));
  }
  std::ranges::stable_sort(report.findings, {}, &Finding::kind);
  return report;
}

void note_first_sight(Cabling& seen, const SwitchTiers& tiers) {
  const Topology& topology = tiers.graph.topology();
  const Comparison comparison = compare_cabling(seen, tiers, {}, nullptr);
  std::vector<std::uint32_t> devices(topology.node_limit(), no_node);
  for (std::uint32_t index = 0; index < seen.devices.size(); ++index) {
    const auto [node, is_replacement] = comparison.matches[index];
    if (node == no_node) continue;
    devices[node] = index;
    // A host takes its name some time after its link is up.
    if (!is_replacement) seen.devices[index].name = topology.node(node).label();
  }
  const auto end_at = [&](PortIndex index) {
    const Port& port = topology.port(index);
    const Node& node = topology.node(port.node);
    if (devices[port.node] == no_node) {
      devices[port.node] = seen.devices.size();
      seen.devices.push_back({node.label(), node.is_switch(), node.guid()});
    }
    Cabling::Device& device = seen.devices[devices[port.node]];
    if (!node.is_switch() && device.guid == node.guid()) device.port_guids.push_back(port.guid);
    return Cabling::End{devices[port.node], port.number};
  };
  std::set<Cabling::End> renewed;
  std::vector<Cabling::Cable> added;
  for (const PortIndex port : comparison.new_links) {
    added.push_back({{end_at(port), end_at(topology.port(port).peer)}});
    renewed.insert(added.back().ends.begin(), added.back().ends.end());
  }
  std::erase_if(seen.cables, [&](const Cabling::Cable& cable) {
    return renewed.contains(cable.ends[0]) || renewed.contains(cable.ends[1]);
  });
  seen.cables.insert(seen.cables.end(), added.begin(), added.end());
}

}  // namespace weft
