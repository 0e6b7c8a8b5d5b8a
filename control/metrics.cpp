#include "control/metrics.hpp"

#include <prometheus/text_serializer.h>

#include "control/answers/auto_drain_policy.hpp"
#include "control/answers/health.hpp"
#include "control/answers/health_report.hpp"
#include "control/metrics_ports.hpp"
#include "control/unstored.hpp"
#include "core/base/text.hpp"
#include "core/cluster/election/sm_info.hpp"
#include "core/sweep/stage.hpp"
#include "core/sweep/verdict.hpp"

namespace weft::control {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

/// The metrics of one scrape.
class Scrape {
 public:
  prometheus::ClientMetric& add(MetricType type, const std::string& name, const char* help,
                                Labels labels = {}) {
    auto& family = families_.try_emplace(name, "weft_" + name, help, type).first->second;
    family.metric.push_back({.label = std::move(labels)});
    return family.metric.back();
  }
  void gauge(const std::string& name, const char* help, double value, Labels labels = {}) {
    add(MetricType::Gauge, name, help, std::move(labels)).gauge.value = value;
  }
  void counter(const std::string& name, const char* help, double value, Labels labels = {}) {
    add(MetricType::Counter, name + "_total", help, std::move(labels)).counter.value = value;
  }

  std::string text() const {
    std::vector<prometheus::MetricFamily> all;
    all.reserve(families_.size());
    for (const auto& [name, family] : families_) all.push_back(family);
    return prometheus::TextSerializer().Serialize(all);
  }

 private:
  struct Family : prometheus::MetricFamily {
    Family(std::string its_name, const char* its_help, MetricType its_type)
        : MetricFamily{std::move(its_name), its_help, its_type} {}
  };

  std::map<std::string, Family> families_;
};

void scrape_port(Scrape& scrape, const SchedulerState& port) {
  scrape.counter("smps_sent", "SMPs sent, with their retries.", port.smps.sent);
  scrape.counter("smp_retries", "SMPs sent again for want of an answer.", port.smps.retries);
  scrape.counter("smp_failures", "SMPs given up.", port.smps.failures);
  scrape.counter("sa_requests", "SA requests received.", port.sa_requests);
  auto& latency = scrape
                      .add(MetricType::Histogram, "sa_latency_seconds",
                           "From the arrival of an SA request to the sending of its reply.")
                      .histogram;
  latency.sample_sum = port.sa_latency.seconds;
  for (std::size_t at = 0; at < port.sa_latency.counts.size(); ++at) {
    latency.sample_count += port.sa_latency.counts[at];
    latency.bucket.push_back({latency.sample_count, at < ReplyTimer::bounds.size()
                                                        ? ReplyTimer::bounds[at]
                                                        : std::numeric_limits<double>::infinity()});
  }
}

void scrape_events(Scrape& scrape, Observations::Totals totals) {
  // Prometheus misses the first rise of a counter that it has not seen at 0.
  for (const StageRow& row : stage_table()) totals.stages.try_emplace(std::string(row.name));
  for (const EventKind& kind : event_kinds()) {
    if (kind.topic < Topic::messages) totals.events.try_emplace({kind.topic, kind.name});
  }
  scrape.counter("refused_reloads", "Reloads that were refused.", totals.refused_reloads);
  scrape.gauge("last_reload_refused", "1 from a refused reload until one is accepted.",
               totals.is_last_reload_refused ? 1 : 0);
  for (const auto& [key, expiry] : totals.certificate_expiry) {
    scrape.gauge("certificate_expiry_timestamp_seconds", "When a certificate in use expires.",
                 expiry, {{"key", key}});
  }
  for (const auto& [stage, work] : totals.stages) {
    const Labels labels{{"stage", stage}};
    scrape.counter("sweep_stage_runs", "Runs of a sweep's stage.", work.runs, labels);
    scrape.counter("sweep_stage_seconds", "Time in a sweep's stage.", work.seconds, labels);
    scrape.counter("sweep_stage_smps", "SMPs of a sweep's stage.", work.smps, labels);
  }
  for (const auto& [kind, count] : totals.events) {
    scrape.counter(
        "events", "Events published.", count,
        {{"topic", std::string(to_string(kind.first))}, {"event", std::string(kind.second)}});
  }
}

void scrape_fabric(Scrape& scrape, const FabricState& fabric) {
  const Topology& topology = *fabric.subnet->topology;
  const Census census = Census::of(topology);
  scrape.gauge("switches", "Switches in the fabric.", census.switches);
  scrape.gauge("hosts", "Ports of adapters and routers in the fabric.", census.hosts);
  std::map<std::string_view, std::size_t> links{{"active", 0},  {"armed", 0},       {"init", 0},
                                                {"drained", 0}, {"quarantined", 0}, {"unused", 0}};
  std::size_t narrow = 0;
  for (const PortIndex port : topology.port_indices()) {
    if (topology.port(port).peer == no_port || topology.port(port).peer < port) continue;
    ++links[link_state(*fabric.subnet, fabric.holds.drains, port)];
    if (is_narrow(topology, port)) ++narrow;
  }
  for (const char* state : {"down", "silent", "disabled"}) links[state] = 0;
  for (const DownLink& link : fabric.down_links) {
    if (const std::string_view why = lost_link_state(fabric, link); !why.empty()) ++links[why];
  }
  for (const auto& [state, count] : links)
    scrape.gauge("links", "Links by state.", count, {{"state", std::string(state)}});
  scrape.gauge("narrow_links", "Links that have trained with too few lanes.", narrow);
}

void scrape_health(Scrape& scrape, const FabricState& fabric) {
  scrape.gauge("degraded", "1 while the fabric has a fault that is no maintenance.",
               find_degradations(fabric).empty() ? 0 : 1);
  const auto lost = find_lost_nodes(fabric);
  scrape.gauge("lost_switches", "Switches that have gone, and are not drained.",
               std::ranges::count(lost, "down", &LostNode::state));
  scrape.gauge("silent_nodes", "Nodes whose links are up, and which do not answer.",
               std::ranges::count(lost, "silent", &LostNode::state));
  for (unsigned code = 0; code < Finding::kind_count; ++code) {
    const auto kind = static_cast<Finding::Kind>(code);
    scrape.gauge("cabling_findings", "What is wrong with the cabling.",
                 std::ranges::count(fabric.cabling->findings, kind, &Finding::kind),
                 {{"kind", std::string(to_string(kind))}});
  }
}

void scrape_findings(Scrape& scrape, const FabricState& fabric, const HealthState& health) {
  const std::vector<HealthFinding> findings = all_findings(fabric, health);
  for (unsigned code = 0; code < HealthFinding::kind_count; ++code) {
    const auto kind = static_cast<HealthFinding::Kind>(code);
    scrape.gauge("health_findings", "What weft health finds.",
                 std::ranges::count(findings, kind, &HealthFinding::kind),
                 {{"kind", std::string(to_string(kind))}});
  }
  scrape.gauge("auto_drained_links", "Links that are drained for their bit errors.",
               std::ranges::count(fabric.holds.drains.notes | std::views::values, auto_drain_owner,
                                  &MaintenanceNote::owner));
}

void scrape_poll(Scrape& scrape, const CounterPoll& poll, const HealthSettings& settings,
                 std::uint64_t unread_ports) {
  using Seconds = std::chrono::duration<double>;
  scrape.gauge("last_poll_timestamp_seconds", "When the last poll of counters ended.",
               Seconds(poll.date.time_since_epoch()).count());
  scrape.gauge("poll_period_seconds", "The key perfmgr_sweep_time_s.",
               settings.sweep_time_s.count());
  scrape.gauge("unread_ports", "Ports that the last poll could not read.", unread_ports);
  scrape.gauge("stuck_counters", "Port counters that are at their maximum.", stuck_counters(poll));
}

void scrape_managers(Scrape& scrape, const DaemonLink::Managers& managers) {
  using enum SmState;
  for (const SmState role : {master, standby, discovering, not_active}) {
    scrape.gauge("role", "1 for the role that this SM has.",
                 managers.all.front().standing.role == role ? 1 : 0,
                 {{"role", std::string(to_string(role))}});
  }
  scrape.gauge("differing_members", "Members whose configuration differs from this one's.",
               std::ranges::count_if(managers.all, [](const MemberStatus& member) {
                 return !member.differences.empty();
               }));
  for (const MemberStatus& member : managers.all) {
    if (member.name.empty() && !(member.is_local && managers.is_clustered)) continue;
    const Labels labels{{"member", printable(member.name)},
                        {"port_guid", fmt::format("{}", member.standing.port)}};
    scrape.gauge("member_connected", "1 while a cluster member's heartbeats arrive.",
                 member.is_connected || member.is_local ? 1 : 0, labels);
    if (!member.lag) continue;
    scrape.gauge("replication_lag_seconds", "For how long a member has lacked a change.",
                 std::chrono::duration<double>(*member.lag).count(), labels);
  }
}

std::string metrics_text(const Dispatcher& dispatcher, TapFigures tap) {
  const SweepState state = dispatcher.daemon().sweep_state();
  Scrape scrape;
  scrape.gauge("build_info", "The release of Weft.", 1, {{"release", dispatcher.terms().release}});
  scrape.gauge("subnet_up", "1 while this SM is master and every usable link is Active and routed.",
               state.view && state.missing.empty() ? 1 : 0);
  scrape.counter("sweeps", "Sweeps begun.", state.generation);
  scrape.gauge("tap_subscribers", "Subscribers of the tap.", tap.subscribers);
  scrape.counter("tap_lost_events", "Events that slow subscribers have lost.", tap.lost);
  const StorageState storage = dispatcher.storage();
  scrape.gauge("unstored_files", "Files whose writes fail or hang.", unstored_json(storage).size());
  scrape.counter("file_write_failures", "Writes that have failed or hung.", storage.failures);
  scrape_port(scrape, dispatcher.daemon().scheduler_state());
  const Observations::Totals totals = dispatcher.terms().observations->totals();
  scrape_events(scrape, totals);
  const HealthState health = dispatcher.daemon().health({});
  scrape_managers(scrape, dispatcher.daemon().managers());
  if (const FabricState fabric = dispatcher.fabric(state); fabric.subnet) {
    scrape_fabric(scrape, fabric);
    scrape_health(scrape, fabric);
    if (state.view) scrape_findings(scrape, fabric, health);
  }
  if (!health.poll) return scrape.text();
  const Options& options = state.configuration->options;
  scrape_poll(scrape, *health.poll, options.health, totals.unread_ports);
  std::string text = scrape.text();
  append_port_metrics(text, *health.poll, options.control.metrics_ports);
  return text;
}

}  // namespace

http::Response metrics_response(const Dispatcher& dispatcher, const http::Request& request,
                                TapFigures tap) {
  if (request.method != "GET" || request.path != "/metrics")
    throw http::Failure(404, "There is only GET /metrics.");
  try {
    return {200, metrics_text(dispatcher, tap), "text/plain; version=0.0.4; charset=utf-8"};
  } catch (const NoAnswer& error) {
    throw http::Failure(503, error.what());
  }
}

}  // namespace weft::control
