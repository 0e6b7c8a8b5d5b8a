#include "control/answers/health.hpp"

#include "control/answers/cabling_answer.hpp"
#include "core/base/text.hpp"
#include "core/fabric/discovery/losses.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/stages/links/port_disabling.hpp"

namespace weft::control {
namespace {

using Site = std::pair<std::string, unsigned>;

/// The ports of the faulty links, and with the number 0 the lost switches.
std::set<Site> listed_sites(const Json& status) {
  std::set<Site> sites;
  for (const Json& link : status.at("faults")) {
    for (const char* end : {"port", "peer"})
      sites.emplace(link.at(end).at("guid").get<std::string>(),
                    link.at(end).at("port").get<unsigned>());
  }
  for (const Json& node : status.at("lost_switches"))
    sites.emplace(node.at("guid").get<std::string>(), 0);
  return sites;
}

bool repeats_a_fault(const Finding& finding, const std::set<Site>& listed) {
  using enum Finding::Kind;
  if (finding.kind != missing && finding.kind != slow && finding.kind != narrow) return false;
  const Finding::Site& site = finding.kind == missing ? finding.expected[0] : finding.found[0];
  return listed.contains({hex(site.guid), site.port.value_or(0)});
}

}  // namespace

bool is_miscabling(const Finding& finding, CablingBasis basis) {
  using enum Finding::Kind;
  if (finding.kind == missing || finding.kind == slow || finding.kind == narrow) return false;
  return finding.kind == breaks_tiers || basis != CablingBasis::first_seen;
}

std::string_view lost_link_state(const FabricState& state, const DownLink& link) {
  const Topology& topology = *state.subnet->topology;
  const Drains& drains = state.holds.drains;
  if (!is_still_down(topology, link)) return {};
  std::string_view found = "silent";
  bool is_drained = false;
  for (const DownLink::End& end : link.ends) {
    const PortIndex port = port_of(topology, end);
    is_drained |= drains.switches.contains(end.node);
    if (port == no_port || !topology.port(port).seen) continue;
    if (is_disabled(topology, port)) return "disabled";
    is_drained |= drains.names(PortId::of(topology.port(port)));
    if (!leads_to_silence(topology, port)) found = "down";
  }
  return is_drained ? "drained" : found;
}

const DownLink::End* lost_link_cause(const FabricState& state, const DownLink& link) {
  const std::string_view why = lost_link_state(state, link);
  if (why.empty() || why == "disabled") return nullptr;
  for (const DownLink::End& end : link.ends) {
    if (state.subnet->topology->find_node(end.node) == no_node &&
        (end.is_switch || why == "silent"))
      return &end;
  }
  return nullptr;
}

std::vector<LostNode> find_lost_nodes(const FabricState& state) {
  std::map<Guid, LostNode> by_guid;
  for (const DownLink& link : state.down_links) {
    const DownLink::End* end = lost_link_cause(state, link);
    if (end == nullptr) continue;
    LostNode& lost = by_guid[end->node];
    lost.node = *end;
    lost.links.push_back(&link);
    lost.since = std::max(lost.since, link.since);
  }
  std::vector<LostNode> all;
  for (auto& [guid, lost] : by_guid) {
    const auto is_silent = [&](const DownLink* link) {
      return lost_link_state(state, *link) == "silent";
    };
    lost.state = std::ranges::any_of(lost.links, is_silent) ? "silent" : "down";
    if (state.holds.drains.switches.contains(guid)) lost.state = "drained";
    all.push_back(std::move(lost));
  }
  std::ranges::stable_sort(all, in_natural_order,
                           [](const LostNode& each) { return short_name(each.node.name); });
  return all;
}

std::vector<std::string> find_degradations(const FabricState& state) {
  const Topology& topology = *state.subnet->topology;
  std::vector<std::string> lines;
  const auto add = [&](std::size_t count, std::string_view one, std::string_view many) {
    if (count > 0) lines.push_back(counted(count, one, many));
  };
  const auto lost = find_lost_nodes(state);
  add(std::ranges::count(lost, "down", &LostNode::state), "switch is lost", "switches are lost");
  add(std::ranges::count(lost, "silent", &LostNode::state), "node does not answer",
      "nodes do not answer");
  add(std::ranges::count_if(state.down_links,
                            [&](const DownLink& link) {
                              return link.ends[0].is_switch && link.ends[1].is_switch &&
                                     lost_link_state(state, link) == "down" &&
                                     lost_link_cause(state, link) == nullptr;
                            }),
      "link between switches is down", "links between switches are down");
  add(std::ranges::count_if(topology.port_indices(),
                            [&](PortIndex port) {
                              const PortIndex peer = topology.port(port).peer;
                              return peer != no_port && peer > port &&
                                     link_state(*state.subnet, state.holds.drains, port) ==
                                         "quarantined";
                            }),
      "link is quarantined", "links are quarantined");
  const auto& findings = state.cabling->findings;
  add(std::ranges::count(findings, Finding::Kind::slow, &Finding::kind), "link is slow",
      "links are slow");
  add(std::ranges::count(findings, Finding::Kind::narrow, &Finding::kind), "link is narrow",
      "links are narrow");
  add(std::ranges::count_if(
          findings, [&](const Finding& each) { return is_miscabling(each, state.cabling->basis); }),
      "mistake in the cabling", "mistakes in the cabling");
  // A daemon that started after the loss has only the expected cabling to go by.
  const auto is_of_switches = [](const Finding& each) {
    return each.kind == Finding::Kind::missing && !each.concerns_host;
  };
  if (lines.empty()) {
    add(std::ranges::count_if(findings, is_of_switches), "switch or link is missing",
        "switches or links are missing");
  }
  return lines;
}

void add_health(Json& status, const FabricState& state) {
  const std::vector<std::string> degradations = find_degradations(state);
  status["degraded"] = !degradations.empty();
  status["degradations"] = degradations;
  for (const LostNode& lost : find_lost_nodes(state)) {
    if (lost.state == "drained") continue;
    Json row = place_json(lost.node.name, lost.node.node, std::nullopt);
    row["links"] = lost.links.size();
    row["since"] = utc_text(lost.since);
    status[lost.state == "silent" ? "silent_nodes" : "lost_switches"].push_back(std::move(row));
  }
  const std::set<Site> listed = listed_sites(status);
  Json findings = Json::array();
  for (const Finding& finding : state.cabling->findings) {
    if (!repeats_a_fault(finding, listed)) findings.push_back(finding_json(finding));
  }
  status["cabling"] = {{"basis", to_string(state.cabling->basis)},
                       {"count", state.cabling->findings.size()},
                       {"findings", std::move(findings)}};
}

}  // namespace weft::control
