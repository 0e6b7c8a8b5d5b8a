#include "control/answers/auto_drain_policy.hpp"

#include <cctype>

#include "core/fabric/discovery/changes.hpp"
#include "core/inspect/inventory/capacity.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/services/health/affected_hosts.hpp"
#include "core/services/health/judgement.hpp"

namespace weft::control {
namespace {

const HealthSettings& health_settings(const FabricState& state) {
  return state.configuration->options.health;
}

/// The finding's port if it tells of bit errors on a link between switches, else `no_port`.
PortIndex erring_link(const FabricState& state, const HealthFinding& finding) {
  if (finding.kind != HealthFinding::Kind::bit_errors) return no_port;
  const PortIndex port = port_at(*state.subnet->topology, finding.ends.front());
  return port != no_port && joins_switches(*state.subnet->topology, port) ? port : no_port;
}

/// Empty if the budget allows a link to be drained too.
std::string beyond_budget(const FabricState& state, PortIndex port) {
  const Topology& topology = *state.subnet->topology;
  Drains drains = state.holds.drains;
  drains.links[PortId::of(topology.port(port))] =
      PortId::of(topology.port(topology.port(port).peer));
  const Capacity left = Capacity::of(*state.subnet, state.cabling->inventory.tiers(), drains);
  const Capacity::Share least = left.of_tightest;
  if (100 * (least.cabled_megabits - least.left_megabits) <=
      health_settings(state).auto_drain_budget * least.cabled_megabits)
    return {};
  return fmt::format("{} would lack {:.0f}% of its capacity, and auto_drain_budget is {}",
                     brief_name(topology, left.tightest), 100 * (1 - least.fraction()),
                     health_settings(state).auto_drain_budget);
}

/// Whether the last poll shows that neither end of a link counts errors.
bool is_seen_clean(const Topology& topology, PortIndex port, const CounterPoll& poll) {
  return std::ranges::all_of(std::array{port, topology.port(port).peer}, [&](PortIndex end) {
    const PortIndex same = same_port(topology, end, poll.topology());
    return same != no_port && poll.ports[same].has_rates() &&
           (poll.ports[same].saturated & bit_error_counters) == 0 &&
           rises_of(poll.ports[same].increase, bit_error_counters).empty();
  });
}

/// Whether a link counts errors still, and has for longer than one burst can account for. Two polls
/// in a row may see the same burst, one at each end. A stuck counter renews a finding, and is no
/// evidence.
bool keeps_erring(const HealthFinding& finding, const CounterPoll& poll, Duration period) {
  if (finding.last_seen != poll.date || poll.date - finding.since < period * 3 / 2) return false;
  return std::ranges::any_of(finding.ends, [&](const Finding::Site& end) {
    const PortIndex port = port_at(poll.topology(), end);
    return port != no_port && !rises_of(poll.ports[port].increase, bit_error_counters).empty();
  });
}

}  // namespace

std::string drain_advice(const FabricState& state, const HealthFinding& finding) {
  const PortIndex port = erring_link(state, finding);
  if (port == no_port) return {};
  if (state.holds.drains.covers(*state.subnet->topology, port)) return "the link is drained";
  if (finding.weight < health_settings(state).auto_drain_error_rate) return {};
  if (const std::string obstacle = beyond_budget(state, port); !obstacle.empty())
    return "it should be drained, but " + obstacle;
  const Finding::Site& end = finding.ends.front();
  const std::string name = short_name(end.name);
  const bool is_plain =
      is_given_name(end.name) && std::ranges::all_of(name, [](unsigned char each) {
        return std::isalnum(each) != 0 || each == '-' || each == '_' || each == '.';
      });
  // The command is meant to be pasted into a shell.
  return fmt::format("take it out of use with `weft drain {}/{}`",
                     is_plain ? name : fmt::format("{}", end.guid), *end.port);
}

std::vector<DrainCandidate> links_to_drain(const FabricState& state, const HealthState& health) {
  std::vector<DrainCandidate> candidates;
  for (const HealthFinding& finding : health.findings) {
    const PortIndex port = erring_link(state, finding);
    if (port == no_port || finding.weight < health_settings(state).auto_drain_error_rate ||
        !keeps_erring(finding, *health.poll, health_settings(state).sweep_time_s) ||
        state.holds.drains.covers(*state.subnet->topology, port))
      continue;
    candidates.push_back(
        {port, fmt::format("an error rate of {:.1e}", finding.weight), beyond_budget(state, port)});
  }
  return candidates;
}

std::vector<PortIndex> links_to_restore(const FabricState& state, const HealthState& health) {
  const Topology& topology = *state.subnet->topology;
  const HealthFinding::Date oldest = health.poll->date - health_settings(state).auto_drain_clean_s;
  std::vector<PortIndex> ports;
  for (const auto& [id, note] : state.holds.drains.notes) {
    const PortIndex port = find_port(topology, id);
    if (note.owner != auto_drain_owner || port == no_port || !joins_switches(topology, port))
      continue;
    const auto last = health.last_errors.find(node_port_of(cable_ends(topology, port).front()));
    if ((last == health.last_errors.end() || last->second <= oldest) &&
        is_seen_clean(topology, port, *health.poll))
      ports.push_back(port);
  }
  return ports;
}

}  // namespace weft::control
