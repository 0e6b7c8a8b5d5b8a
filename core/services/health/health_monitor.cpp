#include "core/services/health/health_monitor.hpp"

#include <algorithm>

#include "core/fabric/discovery/changes.hpp"
#include "core/services/health/affected_hosts.hpp"
#include "core/services/health/judgement.hpp"

namespace weft {
namespace {

/// One poll may have met a repair, or a reboot.
constexpr unsigned polls_of_a_silent_agent = 2;

CounterBits risen_errors(const PortSample& sample) {
  CounterBits risen = 0;
  for (const PortCounter counter : all_port_counters) {
    if (counts_errors(counter) && sample.increase[counter] > 0) risen |= bit_of(counter);
  }
  return risen;
}

/// The tally of an event uses one counter, whatever the event.
CounterValues occurrences(std::uint64_t count) {
  CounterValues values{};
  values[PortCounter::link_downed] = count;
  return values;
}

/// Whether a link has been down since the last poll. Going down and training bring errors.
bool has_retrained(const CounterPoll& poll, PortIndex port, const CounterPoll* last) {
  const Topology& topology = poll.topology();
  for (const PortIndex end : {port, topology.port(port).peer}) {
    if (poll.ports[end].increase[PortCounter::link_downed] > 0) return true;
  }
  const PortIndex same = last == nullptr ? no_port : same_port(topology, port, last->topology());
  return same != no_port && last->topology().port(same).peer == no_port;
}

/// Whether a node has lately received garbled packets, which it then sends on marked as bad.
bool passes_on_errors(const CounterPoll* poll, Guid guid) {
  const NodeIndex node = poll == nullptr ? no_node : poll->topology().find_node(guid);
  return node != no_node &&
         std::ranges::any_of(poll->topology().node(node).ports(), [&](PortIndex port) {
           const CounterValues& increase = poll->ports[port].increase;
           return increase[PortCounter::receive_errors] > 0 ||
                  increase[PortCounter::remote_physical_errors] > 0;
         });
}

}  // namespace

HealthMonitor::HealthMonitor(const HealthRecord& record) : last_errors_(record.last_errors) {
  for (const HealthFinding& finding : record.findings)
    entries_[{finding.kind, node_port_of(finding.ends.front())}] = {finding, true};
}

Tally& HealthMonitor::count(HealthFinding::Kind kind, NodePort port, const CounterValues& increase,
                            Date from, Date to) {
  Tally& tally = tallies_[{kind, port}];
  tally.add(increase, from, to, settings_.memory());
  return tally;
}

void HealthMonitor::raise(std::optional<HealthFinding> finding, Date date) {
  if (!finding) return;
  const auto [found, is_new] =
      entries_.try_emplace({finding->kind, node_port_of(finding->ends.front())});
  Entry& entry = found->second;
  // Both ends of a cable may tell of it, and the worse one counts.
  if (entry.is_renewed && entry.finding.weight > finding->weight) return;
  finding->since = is_new ? date : entry.finding.since;
  finding->last_seen = date;
  entry = {std::move(*finding), entry.is_told, true};
}

void HealthMonitor::take_poll(const SubnetView& view, const CounterPoll& poll,
                              const CounterPoll* last, const PerformanceAgents& agents) {
  const Topology& topology = poll.topology();
  follow_up(poll);
  for (const PortIndex port : topology.port_indices()) {
    if (risen_errors(poll.ports[port]) != 0) take_errors(poll, port, last);
  }
  for (const CongestionRoot& root : trace_congestion(view, poll, last, settings_))
    raise(congestion_finding(topology, root), poll.date);
  for (const auto& [guid, agent] : agents) {
    if (agent.silent_polls < polls_of_a_silent_agent) continue;
    raise(silent_agent_finding(topology, topology.find_end_port(guid), agent.silent_polls),
          poll.date);
  }
}

void HealthMonitor::take_errors(const CounterPoll& poll, PortIndex port, const CounterPoll* last) {
  using enum HealthFinding::Kind;
  const Topology& topology = poll.topology();
  const PortSample& sample = poll.ports[port];
  const NodePort own{topology.node_of(port).guid(), topology.port(port).number};
  const Date from = poll.date - sample.interval;
  const CounterBits risen = risen_errors(sample);
  if (has_retrained(poll, port, last)) {
    // The cable may be another one now.
    tallies_.erase({bit_errors, own});
    const Tally& downs = count(flapping, own, sample.increase, from, poll.date);
    return raise(judge_flapping(cable_ends(topology, port), downs), poll.date);
  }
  if ((risen & bit_error_counters) != 0) {
    const Tally& errors = count(bit_errors, own, sample.increase, from, poll.date);
    raise(judge_bit_errors(poll, port, errors, settings_.error_rate), poll.date);
  }
  CounterBits drops = risen & ~bit_error_counters;
  CounterValues increase = sample.increase;
  const Guid sender = topology.node_of(topology.port(port).peer).guid();
  if (increase[PortCounter::remote_physical_errors] > 0 &&
      (passes_on_errors(&poll, sender) || passes_on_errors(last, sender))) {
    increase[PortCounter::remote_physical_errors] = 0;
    drops &= ~bit_of(PortCounter::remote_physical_errors);
  }
  if (drops != 0)
    raise(judge_discards(topology, port, count(discards, own, increase, from, poll.date)),
          poll.date);
}

/// What a poll says of the findings that there are, apart from renewing them.
void HealthMonitor::follow_up(const CounterPoll& poll) {
  using enum HealthFinding::Kind;
  for (auto& [key, entry] : entries_) {
    const PortIndex port = port_at(poll.topology(), entry.finding.ends.front());
    if (key.first == silent_agent) {
      const auto is_read = [&](PortIndex each) { return poll.ports[each].is_fresh; };
      entry.is_withdrawn =
          port == no_port ||
          (entry.finding.ends.front().port
               ? is_read(port)
               : std::ranges::any_of(poll.topology().node_of(port).ports(), is_read));
    }
    if (key.first != bit_errors || port == no_port || poll.topology().port(port).peer == no_port)
      continue;
    // A counter that is stuck at its maximum is no sign that the errors have stopped.
    for (const PortIndex end : {port, poll.topology().port(port).peer}) {
      if ((poll.ports[end].saturated & bit_error_counters) != 0)
        entry.finding.last_seen = poll.date;
    }
  }
}

void HealthMonitor::take_link_down(const Topology& topology, Finding::Site port, Finding::Site peer,
                                   Date now) {
  auto ends = cable_ends(topology, std::move(port), std::move(peer));
  const PortIndex first = port_at(topology, ends[0]);
  // Counters tell of the same falls, so they have a tally of their own.
  const Tally& downs =
      count(HealthFinding::Kind::link_down, node_port_of(ends[0]), occurrences(1), now, now);
  auto finding = judge_flapping(std::move(ends), downs);
  // By the review, the host has left the fabric.
  if (finding && first != no_port) name_hosts(*finding, topology, std::array{first});
  raise(std::move(finding), now);
}

void HealthMonitor::take_trap(const Subnet& subnet, const Trap& trap, Date now) {
  const TrapNumber number = trap.notice.number;
  const bool is_of_link =
      number >= TrapNumber::local_link_integrity && number <= TrapNumber::flow_control_watchdog;
  const bool is_of_key =
      number >= TrapNumber::bad_m_key && number <= TrapNumber::bad_p_key_at_switch;
  PortIndex port = subnet.lids.owner(trap.notice.issuer);
  if (trap.notice.is_generic == 0 || !(is_of_link || is_of_key) || port == no_port) return;
  const Topology& topology = *subnet.topology;
  const Node& node = topology.node_of(port);
  const PortNumber named = decode<PortErrorDetails>(trap.notice.details).port;
  if (is_of_link && node.is_switch() && named <= node.info.port_count) port = node.port(named);
  const Tally& traps =
      count(HealthFinding::Kind::error_traps, {node.guid(), topology.port(port).number},
            occurrences(1 + trap.repeats), now, now);
  raise(trap_finding(topology, port, trap.notice, traps[PortCounter::link_downed], traps.span()),
        now);
}

void HealthMonitor::take_refused_join(Finding::Site requester, std::string_view reason, Date now) {
  raise(refused_join_finding(std::move(requester), reason), now);
}

void HealthMonitor::withdraw_excess() {
  std::array<std::vector<Entry*>, HealthFinding::kind_count> by_kind;
  for (auto& [key, entry] : entries_) {
    if (!entry.is_withdrawn) by_kind[raw(key.first)].push_back(&entry);
  }
  for (std::vector<Entry*>& entries : by_kind) {
    if (entries.size() <= most_findings) continue;
    std::ranges::stable_sort(entries, {}, [](const Entry* entry) {
      return std::pair(-entry->finding.weight, !entry->is_told);
    });
    for (Entry* entry : std::span(entries).subspan(most_findings)) entry->is_withdrawn = true;
  }
}

HealthMonitor::News HealthMonitor::review(const SubnetView& view, Date now) {
  const Date oldest = now - settings_.memory();
  std::erase_if(tallies_, [&](const auto& each) { return each.second.last() < oldest; });
  for (auto& [key, entry] : entries_) entry.is_withdrawn |= entry.finding.last_seen < oldest;
  withdraw_excess();
  News news;
  for (auto& [key, entry] : entries_) {
    HealthFinding& finding = entry.finding;
    if (entry.is_withdrawn) {
      if (entry.is_told) news.cleared.push_back(finding);
      continue;
    }
    if (std::exchange(entry.is_renewed, false)) {
      if (finding.host_count == 0) name_hosts_at_ends(finding, view);
      news.has_changed = true;
    }
    if (!std::exchange(entry.is_told, true)) news.raised.push_back(finding);
    if (key.first != HealthFinding::Kind::bit_errors) continue;
    news.has_changed |=
        std::exchange(last_errors_[key.second], finding.last_seen) != finding.last_seen;
  }
  news.has_changed |=
      std::erase_if(entries_, [](const auto& each) { return each.second.is_withdrawn; }) > 0;
  std::erase_if(last_errors_, [&](const auto& each) {
    return each.second < oldest - settings_.auto_drain_clean_s;
  });
  sort_findings(news.raised);
  return news;
}

HealthRecord HealthMonitor::record() const {
  HealthRecord record{.last_errors = last_errors_};
  for (const auto& [key, entry] : entries_) record.findings.push_back(entry.finding);
  sort_findings(record.findings);
  return record;
}

}  // namespace weft
