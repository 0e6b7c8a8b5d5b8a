#include "control/answers/health_report.hpp"

#include <bit>

#include "control/answers/auto_drain_policy.hpp"
#include "control/answers/health.hpp"
#include "core/base/text.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/names.hpp"
#include "core/services/health/affected_hosts.hpp"
#include "core/services/health/judgement.hpp"

namespace weft::control {
namespace {

using FindingKind = HealthFinding::Kind;

constexpr std::size_t most_findings_with_hosts = 200;

Finding::Site lost_site(const DownLink::End& end) { return {end.name, end.node, end.port}; }

void add_lost_host(HealthFinding& finding, const DownLink::End& end) {
  if (end.is_switch) return;
  ++finding.host_count;
  if (finding.hosts.size() < HealthFinding::most_hosts_named)
    finding.hosts.push_back(brief_name(end.name, end.node));
}

HealthFinding lost_node_finding(const LostNode& lost) {
  const bool is_silent = lost.state == "silent";
  HealthFinding finding{.kind = is_silent ? FindingKind::silent_node : FindingKind::switch_lost,
                        .ends = {{lost.node.name, lost.node.node}},
                        .since = lost.since};
  finding.text = finding.ends[0].brief() + (is_silent ? " does not answer" : " is lost");
  finding.evidence = is_silent ? "its links are up, and it is left out of the routes"
                               : counted(lost.links.size(), "link is down", "links are down");
  finding.advice =
      is_silent ? "restart it" : "check its power, or drain it if it is meant to be off";
  for (const DownLink* link : lost.links) {
    for (const DownLink::End& end : link->ends) add_lost_host(finding, end);
  }
  finding.weight = finding.host_count;
  return finding;
}

/// Lost nodes, and lost links between switches. A host that is switched off is no fault.
void add_losses(const FabricState& state, std::vector<HealthFinding>& findings) {
  for (const LostNode& lost : find_lost_nodes(state)) {
    if (lost.state != "drained") findings.push_back(lost_node_finding(lost));
  }
  for (const DownLink& link : state.down_links) {
    if (!link.ends[0].is_switch || !link.ends[1].is_switch ||
        lost_link_state(state, link) != "down" || lost_link_cause(state, link) != nullptr)
      continue;
    const std::vector ends{lost_site(link.ends[0]), lost_site(link.ends[1])};
    findings.push_back(
        {.kind = FindingKind::link_down,
         .ends = ends,
         .text = fmt::format("the link from {} to {} is down", ends[0].brief(), ends[1].brief()),
         .evidence = "both switches are there, and routes go round it",
         .advice = "reseat or replace the cable; if it is gone for good, `weft cabling --accept`",
         .since = link.since});
  }
}

/// Whether a finding about the cabling only says again what is known to be lost.
bool repeats_a_loss(const Finding& finding, const std::set<NodePort>& lost) {
  return finding.kind == Finding::Kind::missing &&
         std::ranges::any_of(finding.expected, [&](const Finding::Site& site) {
           return lost.contains(node_port_of(site)) || lost.contains({site.guid, 0});
         });
}

void add_cabling(const FabricState& state, const HealthState& health,
                 std::vector<HealthFinding>& findings) {
  using enum Finding::Kind;
  std::set<NodePort> lost;
  for (const HealthFinding& finding : findings) lost.insert(node_port_of(finding.ends.front()));
  std::size_t count = 0;
  for (const Finding& each : state.cabling->findings) {
    const bool is_of_speed = each.kind == slow || each.kind == narrow;
    const bool is_missing = each.kind == missing && !each.concerns_host;
    if (!(is_of_speed || is_missing || is_miscabling(each, state.cabling->basis)) ||
        repeats_a_loss(each, lost))
      continue;
    HealthFinding finding{.kind = each.kind == slow     ? FindingKind::slow_link
                                  : each.kind == narrow ? FindingKind::narrow_link
                                                        : FindingKind::cabling,
                          .ends = each.found.empty() ? each.expected : each.found,
                          .text = each.text,
                          .evidence = is_of_speed ? "PortInfo shows this width and speed"
                                                  : "the last sweep has found it so",
                          .advice = each.advice};
    if (health.cabling_since.contains(each.text))
      finding.since = health.cabling_since.at(each.text);
    // Each costs a pass over an LFT.
    if (state.view && ++count <= most_findings_with_hosts) name_hosts_at_ends(finding, *state.view);
    finding.ends.resize(std::min<std::size_t>(finding.ends.size(), 2));
    finding.weight = finding.host_count;
    findings.push_back(std::move(finding));
  }
}

/// A link may also be held because it does not become Active, and for longer than its finding
/// lasts.
void add_quarantine(const FabricState& state, std::vector<HealthFinding>& findings) {
  const Topology& topology = *state.subnet->topology;
  for (const auto& [id, faults] : state.holds.quarantine.faults()) {
    const PortIndex port = find_port(topology, id);
    if (port == no_port || topology.port(port).peer == no_port ||
        !state.holds.quarantine.find(topology, port))
      continue;
    auto ends = cable_ends(topology, port);
    const auto known = std::ranges::find_if(findings, [&](const HealthFinding& each) {
      return each.kind == FindingKind::flapping &&
             node_port_of(each.ends.front()) == node_port_of(ends.front());
    });
    if (known != findings.end()) {
      known->evidence += "; it is quarantined";
      continue;
    }
    const std::string text =
        fmt::format("the link from {} to {} is quarantined", ends[0].brief(), ends[1].brief());
    findings.push_back({.kind = FindingKind::flapping,
                        .ends = std::move(ends),
                        .text = text,
                        .evidence = fmt::format("it has had {}", counted(faults.count, "fault")),
                        .advice = "reseat or replace the cable, and then `weft release` it"});
  }
}

Json date_json(HealthFinding::Date date) {
  return date == HealthFinding::Date{} ? Json() : Json(utc_text(date));
}

Json poll_json(const CounterPoll& poll) {
  return {{"number", poll.number},
          {"time", utc_text(poll.date)},
          {"seconds", std::chrono::duration<double>(poll.ended - poll.began).count()},
          {"ports", std::ranges::count_if(poll.ports, &PortSample::is_fresh)},
          {"has_rates", std::ranges::any_of(poll.ports, &PortSample::has_rates)},
          {"stuck_counters", stuck_counters(poll)}};
}

}  // namespace

std::vector<HealthFinding> all_findings(const FabricState& state, const HealthState& health) {
  std::vector<HealthFinding> findings;
  add_losses(state, findings);
  add_cabling(state, health, findings);
  for (HealthFinding finding : health.findings) {
    if (const std::string advice = drain_advice(state, finding); !advice.empty())
      finding.advice = advice + "; " + finding.advice;
    findings.push_back(std::move(finding));
  }
  add_quarantine(state, findings);
  sort_findings(findings);
  return findings;
}

Json health_finding_json(const HealthFinding& finding) {
  Json ends = Json::array();
  for (const Finding::Site& end : finding.ends)
    ends.push_back(place_json(end.name, end.guid, end.port));
  return {{"kind", to_string(finding.kind)},
          {"text", finding.text},
          {"evidence", finding.evidence},
          {"advice", finding.advice},
          {"ends", std::move(ends)},
          {"since", date_json(finding.since)},
          {"last_seen", date_json(finding.last_seen)},
          {"host_count", finding.host_count},
          {"hosts", finding.hosts}};
}

std::size_t stuck_counters(const CounterPoll& poll) {
  std::size_t count = 0;
  for (const PortSample& sample : poll.ports)
    count += sample.is_fresh ? std::popcount(sample.saturated & ~sample.cleared) : 0;
  return count;
}

Json health_report(const FabricState& state, const HealthState& health, const Request& request) {
  std::vector<HealthFinding> findings = all_findings(state, health);
  if (request.has("node")) {
    std::set<Guid> wanted;
    for (const Named& named : find_all_named(*state.subnet, request.text("node")))
      wanted.insert(state.subnet->topology->node(named.node).guid());
    std::erase_if(findings, [&](const HealthFinding& finding) {
      return std::ranges::none_of(finding.ends,
                                  [&](const auto& end) { return wanted.contains(end.guid); });
    });
  }
  const HealthSettings& settings = state.configuration->options.health;
  Json answer = new_answer();
  answer["perfmgr"] = settings.enabled;
  answer["period_seconds"] = settings.sweep_time_s.count();
  answer["poll"] = health.poll ? poll_json(*health.poll) : Json();
  answer["findings"] = Json::array();
  for (const HealthFinding& finding : findings)
    answer["findings"].push_back(health_finding_json(finding));
  return answer;
}

}  // namespace weft::control
