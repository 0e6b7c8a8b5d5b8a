#include "core/services/health/judgement.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/fabric/topology/link_speed.hpp"
#include "core/fabric/traps/trap_scope.hpp"
#include "core/services/health/affected_hosts.hpp"

namespace weft {
namespace {

using Kind = HealthFinding::Kind;

/// Fewer errors say nothing about a rate.
constexpr std::uint64_t least_bit_errors = 3;
constexpr std::uint64_t least_link_downs = 3;

/// A counter of dropped packets, from which count on it is a finding, and what to do then.
struct DropRule {
  PortCounter counter;
  std::uint64_t least;
  std::string_view advice;
};

/// Sound fabrics drop a few of the later kinds, in sweeps and while hosts come and go.
constexpr DropRule drop_rules[] = {
    {PortCounter::discards, 1,
     "packets outlive their lifetime in its queue, or exceed the MTU; mend any slow receiver or "
     "congestion first, and `perfquery -D` tells the causes apart"},
    {PortCounter::transmit_constraint_errors, 1,
     "packets of a partition that the port is not in are sent to it; see `weft partitions`"},
    {PortCounter::receive_constraint_errors, 1,
     "its peer sends with a P_Key that it has not been given; see `weft partitions`"},
    {PortCounter::relay_errors, 10,
     "its peer sends to LIDs without a route, or on an SL without a VL; `perfquery -E` tells "
     "which"},
    {PortCounter::remote_physical_errors, 10,
     "the packets were garbled earlier on their way; look for errors at ports that are not polled"},
    {PortCounter::vl15_dropped, 10,
     "SMPs come faster than the node takes them; look for tools that scan the fabric, or lower "
     "max_wire_smps"},
    {PortCounter::qp1_dropped, 10,
     "MADs come faster than the node takes them; look for a client that floods it"}};

CounterValues sums_of(const Tally& tally) {
  CounterValues sums{};
  for (const PortCounter counter : all_port_counters) sums[counter] = tally[counter];
  return sums;
}

/// A port, and then the far end of its cable if it has one.
std::vector<Finding::Site> port_and_peer(const Topology& topology, PortIndex port) {
  std::vector ends{Finding::Site::of_port(topology, port)};
  if (const PortIndex peer = topology.port(port).peer; peer != no_port)
    ends.push_back(Finding::Site::of_port(topology, peer));
  return ends;
}

/// A host's port with its cable, or a switch as a whole.
std::vector<Finding::Site> sites_of(const Topology& topology, PortIndex port) {
  if (topology.port(port).number != 0) return port_and_peer(topology, port);
  return {Finding::Site::of_node(topology, topology.port(port).node)};
}

std::string precise_time(double seconds) {
  return seconds < 1 ? fmt::format("{:.3g} ms", std::min(1000 * seconds, 999.0))
                     : fmt::format("{:.1f} s", seconds);
}

}  // namespace

std::vector<Finding::Site> cable_ends(const Topology& topology, Finding::Site a, Finding::Site b) {
  const auto rank = [&](const Finding::Site& end) {
    const NodeIndex node = topology.find_node(end.guid);
    return std::tuple(node == no_node || !topology.node(node).is_switch(), end.guid, end.port);
  };
  if (rank(b) < rank(a)) std::swap(a, b);
  return {std::move(a), std::move(b)};
}

std::vector<Finding::Site> cable_ends(const Topology& topology, PortIndex port) {
  return cable_ends(topology, Finding::Site::of_port(topology, port),
                    Finding::Site::of_port(topology, topology.port(port).peer));
}

std::string brief_time(Duration time) {
  const auto seconds =
      std::max<std::int64_t>(std::chrono::round<std::chrono::seconds>(time).count(), 1);
  if (seconds < 120) return fmt::format("{} s", seconds);
  return seconds < 7200 ? fmt::format("{} min", seconds / 60) : fmt::format("{} h", seconds / 3600);
}

std::string rises_of(const CounterValues& increase, CounterBits which) {
  std::string text;
  for (const PortCounter counter : all_port_counters) {
    if ((which & bit_of(counter)) == 0 || increase[counter] == 0) continue;
    text += fmt::format("{}{} {}by {}", text.empty() ? "" : ", ", to_string(counter),
                        text.empty() ? "rose " : "", increase[counter]);
  }
  return text;
}

std::optional<HealthFinding> judge_bit_errors(const CounterPoll& poll, PortIndex port,
                                              const Tally& tally, double error_rate) {
  using enum PortCounter;
  const Topology& topology = poll.topology();
  // Each of these stands for many errors in a short time.
  const std::uint64_t bursts =
      tally[link_recoveries] + tally[link_integrity_errors] + tally[buffer_overruns];
  // An error that garbles a packet counts in both.
  const std::uint64_t errors = std::max(tally[symbol_errors], tally[receive_errors]) + bursts;
  const double seconds = std::max(std::chrono::duration<double>(tally.span()).count(), 1.0);
  const double rate =
      errors / (1e6 * std::max(active_speed(topology, port).megabits(), 1U) * seconds);
  if (bursts == 0 && (errors < least_bit_errors || rate < error_rate)) return std::nullopt;
  HealthFinding finding{
      .kind = Kind::bit_errors, .ends = cable_ends(topology, port), .weight = rate};
  finding.text = fmt::format("the cable from {} to {} has bit errors", finding.ends[0].brief(),
                             finding.ends[1].brief());
  finding.evidence = fmt::format(
      "at {}, {} in {}, an error rate of {:.1e}", Finding::Site::of_port(topology, port).brief(),
      rises_of(sums_of(tally), bit_error_counters), brief_time(tally.span()), rate);
  finding.advice = "clean and reseat both ends, and replace the cable if that does not help";
  if ((poll.ports[port].saturated & ~poll.ports[port].cleared & bit_error_counters) != 0) {
    finding.evidence += " or more";
    finding.advice += "; a counter is at its maximum, so clear it afterwards with `perfquery -R`";
  }
  return finding;
}

std::optional<HealthFinding> judge_discards(const Topology& topology, PortIndex port,
                                            const Tally& tally) {
  HealthFinding finding{.kind = Kind::discards};
  CounterBits risen = 0;
  for (const DropRule& rule : drop_rules) {
    if (tally[rule.counter] < rule.least) continue;
    if (risen == 0) finding.advice = rule.advice;
    risen |= bit_of(rule.counter);
    finding.weight += tally[rule.counter];
  }
  if (risen == 0) return std::nullopt;
  finding.ends = port_and_peer(topology, port);
  finding.text = fmt::format("{}, which is cabled to {}, drops packets", finding.ends[0].brief(),
                             finding.ends[1].brief());
  finding.evidence =
      fmt::format("{} in {}", rises_of(sums_of(tally), risen), brief_time(tally.span()));
  return finding;
}

std::optional<HealthFinding> judge_flapping(std::vector<Finding::Site> ends, const Tally& tally) {
  const std::uint64_t downs = tally[PortCounter::link_downed];
  if (downs < least_link_downs) return std::nullopt;
  std::string text = fmt::format("the link from {} to {} flaps", ends[0].brief(), ends[1].brief());
  return HealthFinding{
      .kind = Kind::flapping,
      .ends = std::move(ends),
      .text = std::move(text),
      .evidence = fmt::format("it went down {} times in {}", downs, brief_time(tally.span())),
      .advice =
          "reseat both ends, and replace the cable if that does not help, unless a node at "
          "either end keeps restarting",
      .weight = static_cast<double>(downs)};
}

HealthFinding congestion_finding(const Topology& topology, const CongestionRoot& root) {
  using enum CongestionRoot::Cause;
  HealthFinding finding{.kind = Kind::congestion, .ends = port_and_peer(topology, root.port)};
  const std::string port = finding.ends[0].brief();
  const std::string peer = finding.ends[1].brief();
  finding.weight = root.time.waiting + root.longest_wait * root.victims.size();
  finding.evidence = fmt::format("in {}, {} sent for {} and waited for credits for {}",
                                 precise_time(root.time.interval), port,
                                 precise_time(root.time.sending), precise_time(root.time.waiting));
  if (!root.victims.empty()) {
    finding.evidence +=
        fmt::format("; {} behind it waited for up to {}", counted(root.victims.size(), "port"),
                    precise_time(root.longest_wait));
  }
  if (root.cause == slow_receiver) {
    finding.kind = Kind::slow_receiver;
    finding.text = fmt::format("{} takes data more slowly than {} sends it", peer, port);
    finding.advice =
        "the fault is in that host: check its PCIe width and speed, its memory and its driver";
  } else if (root.cause == overloaded_link) {
    finding.kind = Kind::overloaded_link;
    finding.text = fmt::format("the link from {} to {} is overloaded", port, peer);
    finding.advice = topology.node_of(topology.port(root.port).peer).is_switch()
                         ? "too many busy routes share it; bring back any link that is out of use, "
                           "or place the jobs on fewer switches"
                         : "several hosts send to this one at once; spread its load, or give other "
                           "traffic a VL of its own";
  } else if (root.cause == cycle) {
    finding.text = fmt::format("{} is one of a cycle of ports that wait for each other", port);
    finding.advice = "this may be a credit loop; use a routing engine that is free of them";
  } else {
    finding.text =
        fmt::format("{} waits for {}, beyond which no port is seen to be busy", port, peer);
    finding.advice =
        "clear any PortXmitWait of that switch that is at its maximum; if there is "
        "none, check that every VL in use has a weight in `weft qos`";
  }
  std::vector<PortIndex> ports = root.victims;
  ports.push_back(root.port);
  name_hosts(finding, topology, ports);
  return finding;
}

HealthFinding silent_agent_finding(const Topology& topology, PortIndex end_port, unsigned polls) {
  HealthFinding finding{.kind = Kind::silent_agent, .ends = sites_of(topology, end_port)};
  finding.text = fmt::format("the counters of {} cannot be read", finding.ends[0].brief());
  finding.evidence =
      fmt::format("its agent has not answered in {} in a row", counted(polls, "poll"));
  finding.advice = "see whether `perfquery` reaches it; if not, restart its driver or the switch";
  finding.weight = polls;
  return finding;
}

HealthFinding trap_finding(const Topology& topology, PortIndex port, const Notice& notice,
                           std::uint64_t count, Duration span) {
  HealthFinding finding{.kind = Kind::error_traps, .ends = sites_of(topology, port)};
  finding.text = fmt::format("{} reports errors", finding.ends[0].brief());
  finding.evidence = fmt::format("{} in {}; the last was trap {}: {}", counted(count, "trap"),
                                 brief_time(span), raw(notice.number.value()), describe(notice));
  finding.advice = notice.number.value() >= TrapNumber::bad_m_key
                       ? "find the program that sends to it with an old or wrong key"
                       : "reseat the cable, and replace it if that does not help";
  finding.weight = static_cast<double>(count);
  return finding;
}

HealthFinding refused_join_finding(Finding::Site requester, std::string_view reason) {
  std::string text = fmt::format("{} cannot join a multicast group", requester.brief());
  return {.kind = Kind::refused_joins,
          .ends = {std::move(requester)},
          .text = std::move(text),
          .evidence = std::string(reason),
          .advice = "compare the group in `weft groups` with the host's partitions, MTU and rate"};
}

}  // namespace weft
