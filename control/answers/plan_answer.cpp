#include "control/answers/plan_answer.hpp"

#include <future>

#include "config/loader.hpp"
#include "config/validation.hpp"
#include "control/answers/allowed_losses.hpp"
#include "control/answers/cabling_answer.hpp"
#include "control/answers/draining.hpp"
#include "control/answers/fabric_map.hpp"
#include "control/answers/job_answer.hpp"
#include "control/answers/path_answer.hpp"
#include "control/answers/port_maintenance.hpp"
#include "control/answers/qos_answer.hpp"
#include "control/answers/takeover_plan.hpp"
#include "core/base/text.hpp"
#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/names.hpp"
#include "core/services/multicast/join_rules.hpp"
#include "core/stages/partitions/tenants.hpp"
#include "core/stages/routing/engines.hpp"
#include "core/sweep/plan/path_changes.hpp"
#include "core/sweep/plan/table_changes.hpp"
#include "core/sweep/verdict.hpp"

namespace weft::control {
namespace {

constexpr std::size_t most_path_changes = 1000;
constexpr std::size_t most_shortfalls = 20;
/// No running job can have this name.
constexpr std::string_view planned_job = "(new)";

/// The cables that a request fails: a port's, or all of a node's.
std::vector<PortIndex> failed_ports(const Subnet& subnet, const Request& request) {
  const Topology& topology = *subnet.topology;
  std::vector<PortIndex> ports;
  std::vector<Named> targets;
  for (const std::string& name : request.texts("fail"))
    std::ranges::copy(find_all_named(subnet, name), std::back_inserter(targets));
  for (const Named& named : targets) {
    const bool whole = named.port == no_port || topology.port(named.port).number == 0;
    if (!whole && topology.port(named.port).peer == no_port)
      throw BadName(topology.port_name(named.port) + " has no cable");
    for (const PortIndex port : topology.node(named.node).ports()) {
      const PortIndex peer = topology.port(port).peer;
      const auto is_it = [&](PortIndex known) { return known == port || known == peer; };
      if ((whole || port == named.port) && peer != no_port && std::ranges::none_of(ports, is_it))
        ports.push_back(port);
    }
  }
  return ports;
}

Json figures_json(const SubnetView& view, const RouteQuality& quality) {
  const Census census = Census::of(view.topology());
  const auto is_inside = [&](NodeIndex node) { return is_aggregation_node(view.topology(), node); };
  return {{"engine", view.routes->engine},
          {"switches", census.switches},
          {"hosts", census.hosts},
          {"links", census.links},
          {"bandwidth", quality.bandwidth},
          {"worst_link_load", quality.worst_link_load},
          {"mean_hops", quality.mean_hops()},
          {"aggregation_nodes", std::ranges::count_if(view.topology().node_indices(), is_inside)}};
}

Json membership_json(std::optional<Membership> membership) {
  if (!membership) return nullptr;
  return *membership == Membership::limited ? "limited" : "full";
}

Json sl_json(std::optional<Sl> sl) { return sl ? Json(raw(*sl)) : Json(); }

class PlanReport {
 public:
  PlanReport(PlanTerms terms, const Request& request)
      : terms_(std::move(terms)),
        request_(request),
        subnet_(*terms_.state.subnet),
        before_(terms_.state.view.get()) {
    if (request.flag("map")) map_.emplace(subnet_, terms_.state.holds.drains);
    for (const char* list :
         {"problems", "warnings", "diagnostics", "failed", "refusals", "credit_loops", "lost_hosts",
          "lost_switches", "lost_joins", "paths", "memberships"})
      answer_[list] = Json::array();
    for (const char* part : {"before", "after", "routes", "qos", "smps", "capacity"})
      answer_[part] = nullptr;
    answer_["paths_exact"] = true;
  }

  Json make() && {
    const Topology& topology = *subnet_.topology;
    const std::vector<PortIndex> failed = failed_ports(subnet_, request_);
    const FittedJobs running = terms_.dry_run.jobs();
    const auto maintained = apply_maintenance();
    add_job();
    std::vector<PortIndex> cut = failed;
    cut.insert(cut.end(), disabled_.begin(), disabled_.end());
    // A dry run keeps only one core busy.
    std::future<RouteQuality> earlier;
    if (before_ != nullptr) earlier = std::async(quality_of, std::cref(*before_));
    if (configuration_fits()) {
      settings_ = sweep_settings(*terms_.configuration, terms_.state.view.get());
      report(terms_.dry_run.settle(without_cables(*maintained, cut), settings_, settled_view()));
      report_jobs(running);
    }
    if (before_ != nullptr) answer_["before"] = show(*before_, earlier.get(), "load_before");
    for (const PortIndex port : disabled_) mark(topology, port, "disabled");
    for (const PortIndex port : failed) {
      answer_["failed"].push_back({{"port", port_json(topology, port)},
                                   {"peer", port_json(topology, topology.port(port).peer)}});
      mark(topology, port, "failed");
    }
    answer_["safe"] = answer_["problems"].empty();
    if (map_) {
      map_->add_losses(terms_.state);
      answer_["map"] = map_->json();
    }
    return std::move(answer_);
  }

 private:
  void problem(const std::string& text) { answer_["problems"].push_back(text); }
  void warning(const std::string& text) { answer_["warnings"].push_back(text); }

  void mark(const Topology& topology, PortIndex port, std::string_view state) {
    if (map_) map_->mark(topology, port, state);
  }

  std::shared_ptr<const SubnetView> settled_view() const {
    const FabricState& state = terms_.state;
    const bool is_settled = terms_.configuration == state.configuration && state.view &&
                            state.view->subnet == state.subnet &&
                            subnet_.topology->unsettled_ports().empty();
    return is_settled ? state.view : nullptr;
  }

  void add_job() {
    if (request_.has("job")) {
      ComputeJob job = job_of(request_, "job", terms_.state);
      job.name = planned_job;
      terms_.dry_run.jobs().add(std::move(job));
    } else if (request_.has("pattern")) {
      throw Refused("bad_request", "a pattern needs the hosts of a job");
    }
  }

  void report_jobs(const FittedJobs& running) {
    const FittedJobs& jobs = terms_.dry_run.jobs();
    if (jobs.all().empty() || answer_["after"].is_null()) return;
    if (!running.all().empty()) answer_["jobs"] = job_changes_json(running, jobs);
    if (!jobs.refusal().empty()) {
      const std::string text = "routes cannot be fitted to jobs: " + jobs.refusal();
      request_.has("job") ? problem(text) : warning(text);
    } else if (request_.has("job")) {
      answer_["job"] = job_json(jobs, planned_job, *inventory_of(terms_.state));
    }
  }

  /// Returns the topology with the links that enabled ports would get back.
  std::shared_ptr<const Topology> apply_maintenance() {
    Drains& drains = terms_.dry_run.drains();
    const Drains& before = terms_.state.holds.drains;
    for (const std::string& name : request_.texts("drain")) add_drains(subnet_, name, {}, drains);
    for (const std::string& name : request_.texts("disable"))
      std::ranges::copy(add_disabled(subnet_, name, {}, drains), std::back_inserter(disabled_));
    for (const std::string& name : request_.texts("release")) {
      for (const PortIndex port : find_quarantined(terms_.state, name))
        terms_.dry_run.quarantine().release(*subnet_.topology, port);
    }
    if (request_.flag("reroute")) {
      terms_.dry_run.installed_routes().start_afresh();
      terms_.dry_run.jobs().start_afresh();
    }
    if (!request_.has("enable")) return subnet_.topology;
    const auto topology = std::make_shared<Topology>(*subnet_.topology);
    for (const std::string& name : request_.texts("enable")) {
      for (const PortIndex port : remove_disabled(terms_.state, name, drains)) {
        const auto known = before.disabled.find(PortId::of(topology->port(port)));
        reconnect(
            *topology, port,
            known == before.disabled.end() ? no_port : find_port(*topology, known->second.peer));
      }
    }
    return std::make_shared<const Topology>(topology->reachable_after(*subnet_.topology));
  }

  void reconnect(Topology& topology, PortIndex port, PortIndex peer) {
    if (peer == no_port || !topology.port(peer).seen || topology.port(peer).peer != no_port) {
      return warning(fmt::format("what is behind {} is not known, and is left out of the plan",
                                 brief_port_name(topology, port)));
    }
    topology.connect(port, peer);
    for (const PortIndex end : {port, peer}) {
      topology.port(end).since = before_ == nullptr ? 0 : before_->generation + 1;
      topology.port(end).info.state = PortState::init;
      topology.port(end).info.physical_state = PhysicalState::link_up;
    }
  }

  /// A standby reads no tables, so it cannot count the Sets.
  void report_takeover(const DryRunResult& result) {
    const Json settings = changed_port_settings(*subnet_.topology, *result.subnet);
    answer_["takeover"] = {{"settings", settings}};
    answer_["smps"] = nullptr;
    for (const Json& change : settings) {
      const std::string setting = change.at("setting");
      if (setting == "LID" || setting == "LMC" || setting == "subnet prefix" ||
          setting == "operational VLs") {
        problem(fmt::format("{} would get another value of {}, which interrupts their traffic",
                            counted(change.at("ports").size(), "port"), setting));
      }
    }
  }

  bool configuration_fits() {
    if (terms_.configuration && terms_.configuration != terms_.state.configuration) {
      const Diagnostics found = validate_against_fabric(*terms_.configuration, *subnet_.topology);
      for (const Diagnostic& diagnostic : found.all()) terms_.diagnostics.add(diagnostic);
      if (const auto& view = terms_.state.view)
        check_against_tenants(*terms_.configuration->partitions, view->pkeys->config(),
                              terms_.diagnostics);
    }
    answer_["diagnostics"] = diagnostics_json(terms_.diagnostics);
    const bool fits = terms_.configuration && !terms_.diagnostics.has_errors();
    if (!fits) problem("the configuration has errors, and the daemon would refuse it");
    return fits;
  }

  static RouteQuality quality_of(const SubnetView& view) {
    return measure_quality(*view.routes,
                           std::min(enough_pairings(*view.routes->graph), default_pairings));
  }

  Json show(const SubnetView& view, const RouteQuality& quality, const char* column) {
    if (map_) map_->add_loads(column, *view.routes, quality);
    return figures_json(view, quality);
  }

  void report(const DryRunResult& result) {
    std::future<RouteQuality> quality;
    if (result.view) quality = std::async(quality_of, std::cref(*result.view));
    if (!result.shortage.empty()) problem(result.shortage);
    if (result.view) report_changes(result);
    report_losses(*result.subnet);
    report_routing(result);
    report_smps(result);
    if (request_.flag("takeover")) report_takeover(result);
    // What is cut or drained counts against the capacity that is cabled now.
    Subnet left = subnet_;
    for (const PortIndex port : subnet_.topology->port_indices()) {
      const PortIndex same = same_port(*subnet_.topology, port, *result.subnet->topology);
      left.parameters.edit(port).usable = same != no_port && result.subnet->parameters[same].usable;
    }
    answer_["capacity"] = capacity_json(left, SwitchTiers(*left.topology), terms_.dry_run.drains());
    if (result.view) answer_["after"] = show(*result.view, quality.get(), "load");
    if (!request_.has("drain") || !result.view) return;
    if (const std::string why = why_not_drained(result, terms_.dry_run.drains()); !why.empty())
      problem("the drain would be refused: " + why);
  }

  void report_losses(const Subnet& after) {
    const Topology& topology = *subnet_.topology;
    std::size_t meant = 0;
    for (const PortIndex port : lost_end_ports(subnet_, after)) {
      if (topology.node_of(port).is_switch()) {
        answer_["lost_switches"].push_back(node_json(topology, topology.port(port).node));
      } else if (is_host_port(topology, port)) {
        answer_["lost_hosts"].push_back(port_json(topology, port));
        const PortIndex peer = topology.port(port).peer;
        if (std::ranges::count(disabled_, peer) > 0) ++meant;
      }
      for (const PortIndex own : topology.node_of(port).ports()) {
        if (topology.end_port_of(own) == port) mark(topology, own, "lost");
      }
    }
    if (const std::size_t count = answer_["lost_hosts"].size() - meant)
      problem(counted(count, "host port is", "host ports are") + " cut off from the SM");
  }

  void report_routing(const DryRunResult& result) {
    for (const EngineRefusal& refusal : result.routing.refusals) {
      answer_["refusals"].push_back({{"engine", refusal.engine}, {"reason", refusal.reason}});
      if (refusal.unproven &&
          report_loop(proof_of(refusal.engine, result.subnet), refusal.engine, false))
        continue;
      // An engine that refuses today too is no news.
      const bool falls_back =
          before_ == nullptr || before_->routes->engine == refusal.engine ||
          settings_.routing_digest != terms_.state.configuration->routing_digest;
      const std::string text = fmt::format("{} cannot route: {}", refusal.engine, refusal.reason);
      falls_back ? problem(text) : warning(text);
    }
    if (!result.view)
      return problem("no engine can route the fabric, so its tables would stay as they are");
    report_loop(result.routing, result.view->routes->engine, true);
    if (const auto missing = result.routing.proof->between_hosts().missing_routes)
      problem(counted(missing, "route to a host does", "routes to hosts do") + " not arrive");
    for (const std::string& text : result.view->routes->warnings) warning(text);
  }

  /// The routes that an engine was refused for, with their proof.
  RoutingPlan proof_of(const std::string& engine,
                       const std::shared_ptr<const Subnet>& subnet) const {
    RoutingSettings settings = settings_.routing;
    std::erase_if(settings.engines, [&](const Engine& each) { return each.name != engine; });
    settings.no_fallback = settings.allow_credit_loops = true;
    if (!settings_.policy) return plan_routes(subnet, settings, settings_.qos);
    const PKeyTables keys(*subnet->topology, settings_.partition_config, settings_.partitions);
    const CompiledPolicy policy(settings_.policy, *subnet->topology, keys);
    return plan_routes(subnet, settings, settings_.qos, policy.overrides());
  }

  bool report_loop(const RoutingPlan& plan, const std::string& engine, bool installed) {
    if (!plan.routed() || plan.proof->loop_free()) return false;
    const Topology& topology = plan.routes->graph->topology();
    Json cycle = Json::array();
    for (const auto& [port, vl] : plan.proof->between_hosts().loop) {
      cycle.emplace_back(port_json(topology, port))["vl"] = raw(vl);
      mark(topology, port, "loop");
    }
    answer_["credit_loops"].push_back(
        {{"engine", engine}, {"installed", installed}, {"cycle", cycle}});
    problem(fmt::format("the routes of {} have a credit loop, {}", engine,
                        installed ? "and allow_credit_loops would let them in"
                                  : "so the daemon would not install them"));
    return true;
  }

  void report_smps(const DryRunResult& result) {
    Json sets = Json::object();
    std::uint64_t total = 0;
    for (const auto& [attribute, count] : result.sets) {
      sets[to_string(attribute)] = count;
      total += count;
    }
    answer_["smps"] = {{"total", total}, {"sets", sets}, {"retrained_links", result.retrained}};
    if (result.retrained > 0) {
      warning(counted(result.retrained, "link goes", "links go") +
              " down for a moment to take new operational VLs, and will then need more SMPs");
    }
  }

  void report_changes(const DryRunResult& result) {
    const SubnetView& after = *result.view;
    for (const PortIndex port : after.topology().port_indices()) {
      if (map_ && after.topology().port(port).peer != no_port)
        mark(after.topology(), port, link_state(*after.subnet, terms_.dry_run.drains(), port));
    }
    report_joins(after);
    answer_["qos"] = {
        {"before", before_ == nullptr ? Json() : shares_json(*before_, most_shortfalls)},
        {"after", shares_json(after, most_shortfalls)}};
    if (before_ == nullptr) return;
    const auto moved = moved_entries(*before_->routes, *after.routes);
    if (map_) map_->add_moved_entries(*after.routes, moved);
    answer_["routes"] = {{"origin", to_string(result.origin)},
                         {"entries", std::accumulate(moved.begin(), moved.end(), std::uint64_t{0})},
                         {"switches", moved.size() - std::ranges::count(moved, 0U)}};
    report_memberships(after);
    report_paths(after);
  }

  void report_joins(const SubnetView& after) {
    for (const auto& [group, ports] : find_join_losses(before_, after)) {
      Json places = Json::array();
      for (const PortIndex port : ports) {
        places.push_back(port_json(after.topology(), port));
        mark(after.topology(), port, "lost");
      }
      answer_["lost_joins"].push_back({{"mgid", to_string(group->mgid)},
                                       {"pkey", hex(base_of(group->pkey))},
                                       {"ports", std::move(places)}});
      const std::string text =
          fmt::format("{} could not join group {}, which needs an MTU of {} bytes and {}",
                      counted(ports.size(), "adapter port"), to_string(group->mgid),
                      bytes_in(group->mtu), to_string(group->rate));
      before_ == nullptr ? warning(text) : problem(text);
    }
  }

  void report_memberships(const SubnetView& after) {
    for (const MembershipChange& change : compare_memberships(*before_, after)) {
      const Partition* partition = (change.after ? after : *before_).pkeys->partition(change.pkey);
      Json ports = Json::array();
      for (const PortIndex port : change.ports) {
        ports.push_back(port_json(after.topology(), port));
        mark(after.topology(), port, "changed");
      }
      answer_["memberships"].push_back({{"pkey", hex(change.pkey)},
                                        {"partition", printable(partition->name)},
                                        {"before", membership_json(change.before)},
                                        {"after", membership_json(change.after)},
                                        {"ports", std::move(ports)}});
    }
  }

  void report_paths(const SubnetView& after) {
    const PathResolver earlier(*before_, terms_.state.configuration->options.sa);
    const PathChanges found =
        compare_paths(earlier, PathResolver(after, terms_.configuration->options.sa, &earlier),
                      telling_queries(*before_, after));
    answer_["paths_exact"] = found.exact && found.changes.size() <= most_path_changes;
    for (const PathChange& change : found.changes | std::views::take(most_path_changes)) {
      const PathDecision& path = change.example;
      answer_["paths"].push_back(
          {{"query", traits_json(change.query)},
           {"before", sl_json(change.before)},
           {"after", sl_json(change.after)},
           {"pairs", change.pairs},
           {"source", port_json(after.topology(), path.source.port)},
           {"destination", port_json(after.topology(), path.destination.port)},
           {"reason", path.found() ? explain_sl(path) : explain_refusal(path, after.topology())}});
    }
    const auto unmeant = why_loss_is_unmeant(request_.texts("allow_loss"), *before_, after, found);
    if (unmeant) return problem(*unmeant);
    if (std::ranges::any_of(found.changes, [](const PathChange& change) { return !change.after; }))
      answer_["loss_allowed"] = true;
  }

  PlanTerms terms_;
  const Request& request_;
  const Subnet& subnet_;
  const SubnetView* before_;
  SweepSettings settings_;
  std::vector<PortIndex> disabled_;
  std::optional<FabricMap> map_;
  Json answer_{{"version", protocol_version}, {"safe", false}};
};

bool changes_fabric(const Request& request) {
  constexpr std::array fields{"fail", "drain", "disable", "enable", "release", "reroute", "job"};
  return std::ranges::any_of(fields, [&](const char* field) { return request.has(field); });
}

bool changes_configuration(const Request& request) {
  return request.has("partitions") || request.has("qos_policy") || request.has("routing_engine");
}

}  // namespace

bool reads_files(const Request& request) {
  return request.flag("reload") || request.has("config") || changes_configuration(request);
}

CommandLine changed_line(CommandLine line, const Request& request, Diagnostics& diagnostics) {
  if (request.has("config")) line.config_path = request.text("config");
  for (const auto& [field, flag] :
       {std::pair{"partitions", "Pconfig"}, {"qos_policy", "qos_policy_file"}}) {
    if (!request.has(field)) continue;
    const std::string path = request.text(field);
    if (!file_exists(path)) diagnostics.error({.file = path}, "no such file");
    line.flags.push_back({flag, path});
  }
  if (request.has("routing_engine"))
    line.flags.push_back({"routing_engine", request.text("routing_engine")});
  return line;
}

Json make_plan(PlanTerms terms, const Request& request) {
  return PlanReport(std::move(terms), request).make();
}

Json plan_for_file(const std::string& fabric, const std::optional<std::string>& base_config,
                   const Request& request) {
  PlanTerms terms{.state = state_of_file(fabric)};
  const CommandLine line = changed_line({}, request, terms.diagnostics);
  terms.configuration = load_configuration(line, terms.diagnostics);
  const bool reconfigures = base_config || changes_configuration(request);
  if (!terms.configuration || !(reconfigures || changes_fabric(request)))
    return make_plan(std::move(terms), request);

  Diagnostics of_base;
  const auto base =
      load_configuration({.config_path = base_config ? base_config : line.config_path}, of_base);
  if (!base) throw Refused("bad_input", std::string(trimmed(of_base.to_string())));
  const DryRunResult up = terms.dry_run.settle(terms.state.subnet->topology, sweep_settings(*base));
  terms.state = {.configuration = base, .subnet = up.subnet, .view = up.view};
  return make_plan(std::move(terms), request);
}

}  // namespace weft::control
