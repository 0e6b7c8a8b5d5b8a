#include "control/dispatcher.hpp"

#include "control/answers/cabling_answer.hpp"
#include "control/answers/inventory_answer.hpp"
#include "control/answers/listings.hpp"
#include "control/answers/path_answer.hpp"
#include "control/answers/plan_answer.hpp"
#include "control/answers/qos_answer.hpp"
#include "control/answers/report/report_basis.hpp"
#include "control/commands.hpp"
#include "control/partition_edits.hpp"
#include "control/recorder/history_commands.hpp"
#include "control/recorder/recorder.hpp"
#include "core/base/text.hpp"
#include "core/inspect/names.hpp"

namespace weft::control {
namespace {

SweepState routed_state(const Call& call) {
  SweepState state = call.dispatcher.daemon().sweep_state();
  require_master(state, true);
  return state;
}

template <Json (*answer)(const Call&)>
Reply as_json(const Call& call) {
  return {to_line(answer(call))};
}

template <std::string (*list)(const FabricState&, const Request&)>
Reply of_fabric(const Call& call) {
  return {list(explored_fabric(call.dispatcher), call.request)};
}

Reply answer_partitions(const Call& call) {
  return {list_partitions(*routed_state(call).view, call.request)};
}

Reply answer_qos(const Call& call) { return {to_line(report_qos(*routed_state(call).view))}; }

Reply answer_groups(const Call& call) {
  const SweepState state = routed_state(call);
  return {list_groups(*state.view, call.dispatcher.daemon().groups(), call.request)};
}

Reply answer_path(const Call& call) {
  const SweepState state = routed_state(call);
  const PathResolver resolver(*state.view, state.configuration->options.sa);
  return {to_line(explain_path(resolver, call.request))};
}

Refused owner_only(std::string_view what) {
  return {"forbidden", fmt::format("only the user that runs weftd, or root, may {}", what)};
}

Reply answer_cabling(const Call& call) {
  // Errors quote lines of the file, which the daemon reads with its own rights.
  if (call.request.has("expect") && !call.caller.is_owner) throw owner_only("have a file read");
  return {to_line(report_cabling(explored_fabric(call.dispatcher), call.request))};
}

Reply answer_report(const Call& call) {
  if (!call.caller.is_owner) throw owner_only("write a report");
  const SweepState state = call.dispatcher.daemon().sweep_state();
  return {to_line(report_basis(*state.configuration, call.dispatcher.terms().line.config_path,
                               state.topology.get()))};
}

Reply answer_tap(const Call& call) {
  const auto subnet = call.request.has("nodes")
                          ? call.dispatcher.fabric(call.dispatcher.daemon().sweep_state()).subnet
                          : nullptr;
  TapTerms terms = TapTerms::of(call.request, subnet.get());
  if (terms.traces() && !call.caller.is_owner) throw owner_only("tap MADs or messages");
  Json answer = new_answer();
  answer["topics"] = answer["unresolved_nodes"] = Json::array();
  for (const Topic topic : terms.topics) answer["topics"].push_back(to_string(topic));
  for (const std::string& name : terms.absent_names)
    answer["unresolved_nodes"].push_back(printable(name));
  if (terms.after) resume_tap(call, terms, answer);
  return {to_line(answer), std::move(terms)};
}

struct Verb {
  std::string_view name;
  std::vector<std::string_view> fields;
  Reply (*run)(const Call&);
  Queue queue = Queue::look;

  bool needs_owner() const { return queue != Queue::look && queue != Queue::plan; }
  bool is_for_scheduler() const { return name.starts_with("job") || name == "place"; }
};

const Verb& find_verb(std::string_view name) {
  static const std::vector<Verb> verbs{
      {"status", {"map"}, as_json<report_status>},
      {"health", {"node"}, as_json<report_health>},
      {"poll", {"node"}, as_json<poll_counters>, Queue::change},
      {"nodes", {"node"}, of_fabric<list_nodes>},
      {"links", {"node", "faults"}, of_fabric<list_links>},
      {"servers", {"node"}, of_fabric<list_servers>},
      {"switches", {"node"}, of_fabric<list_switches>},
      {"topology", {"format", "nodes", "labels"}, of_fabric<export_topology>},
      {"cabling", {"expect"}, answer_cabling, Queue::plan},
      {"accept_cabling", {}, as_json<accept_cabling>, Queue::change},
      {"port", {"port"}, of_fabric<show_port>},
      {"partitions", {"node", "members"}, answer_partitions},
      {"partition",
       {partition_fields.begin(), partition_fields.end()},
       as_json<edit_partition>,
       Queue::partition},
      {"groups", {"node", "members"}, answer_groups},
      {"isolation", {"node"}, as_json<report_isolation>, Queue::plan},
      {"qos", {}, answer_qos},
      {"report", {}, answer_report},
      {"path",
       {"source", "destination", "service_id", "pkey", "qos_class", "sl", "mtu", "rate",
        "packet_life", "reversible"},
       answer_path},
      {"tap", {"topics", "nodes", "severity", "history", "follow", "after"}, answer_tap},
      {"history",
       {"node", "since", "until", "topics", "severity", "limit"},
       of_history<history::answer_history>},
      {"diff", {"node", "since", "until", "limit"}, of_history<history::answer_diff>},
      {"counters", {"port", "since", "until", "step"}, of_history<history::answer_counters>},
      {"top", {"node", "since", "until", "by", "limit"}, of_history<history::answer_top>},
      {"plan", {plan_fields.begin(), plan_fields.end()}, as_json<plan_change>, Queue::plan},
      {"sweep", {"full", "wait"}, as_json<sweep_fabric>, Queue::change},
      {"reload", {"wait"}, as_json<reload_files>, Queue::change},
      {"drain", {"target", "reason", "owner"}, as_json<drain_fabric>, Queue::change},
      {"undrain", {"target"}, as_json<undrain_fabric>, Queue::change},
      {"disable", {"target", "reason", "owner"}, as_json<disable_ports>, Queue::change},
      {"enable", {"target"}, as_json<enable_ports>, Queue::change},
      {"release", {"target"}, as_json<release_links>, Queue::change},
      {"reroute", {}, as_json<reroute_fabric>, Queue::change},
      {"job_add",
       {"name", "hosts", "pattern", "pairs", "pairs_file", "lifetime"},
       as_json<add_job>,
       Queue::change},
      {"job_remove", {"name"}, as_json<remove_job>, Queue::change},
      {"jobs", {}, as_json<list_jobs>},
      {"place", {"count", "from"}, as_json<place_hosts>},
      {"handover", {"undo", "persist"}, as_json<hand_over>, Queue::handover}};
  const auto found = std::ranges::find(verbs, name, &Verb::name);
  if (found != verbs.end()) return *found;
  std::vector<std::string_view> names;
  std::ranges::transform(verbs, std::back_inserter(names), &Verb::name);
  throw unknown_word("unknown_command", "command", name, names);
}

/// Adds to the refusal of a standby who the master is.
Reply run_verb(const Verb& verb, const Call& call) {
  try {
    return verb.run(call);
  } catch (const Refused& refusal) {
    if (refusal.code != "not_master") throw;
    const auto managers = call.dispatcher.daemon().managers().all;
    const auto master = std::ranges::find(
        managers, SmState::master, [](const MemberStatus& each) { return each.standing.role; });
    if (master == managers.end())
      throw Refused(refusal.code, fmt::format("{}, and knows of none", refusal.what()));
    const auto topology = call.dispatcher.daemon().sweep_state().topology;
    const PortIndex port = topology->find_end_port(master->standing.port);
    throw Refused(refusal.code, fmt::format("{}; that is {}", refusal.what(),
                                            port == no_port ? hex(master->standing.port)
                                                            : topology->port_name(port)));
  }
}

Reply carry_out(const Verb& verb, const Call& call) {
  try {
    return run_verb(verb, call);
  } catch (const Refused& refusal) {
    return {to_line(refusal_json(refusal))};
  } catch (const BadName& error) {
    return {refusal_line("bad_name", error.what())};
  } catch (const NoAnswer& error) {
    return {refusal_line("not_ready", error.what())};
  } catch (const std::exception& error) {
    return {refusal_line("internal", printable(error.what()))};
  }
}

}  // namespace

std::string refusal_line(std::string code, const std::string& text) {
  return to_line(refusal_json({std::move(code), text}));
}

Dispatcher::Job Dispatcher::accept(std::string_view line, Caller caller) const {
  try {
    const Request request(line);
    const Verb& verb = find_verb(request.command());
    request.allow_only(verb.fields);
    const bool is_scheduler = !caller.is_owner && caller.uid == terms_.scheduler_uid;
    if (is_scheduler && !verb.is_for_scheduler())
      throw Refused("forbidden", "scheduler_user may use only job, jobs and place");
    if (!caller.is_owner && !is_scheduler && verb.needs_owner())
      throw owner_only(fmt::format("use {}", verb.name));
    // Errors quote lines of the files, which the daemon reads with its own rights.
    if (!caller.is_owner && verb.queue == Queue::plan && reads_files(request))
      throw owner_only("plan with other files");
    const auto run = [this, &verb, request, caller] {
      return carry_out(verb, {*this, request, caller});
    };
    return verb.name == "reload" ? merged_reload(request.flag("wait"), run) : Job{verb.queue, run};
  } catch (const Refused& refusal) {
    return {Queue::look, [text = to_line(refusal_json(refusal))] { return Reply{text}; }};
  }
}

Dispatcher::Job Dispatcher::merged_reload(bool waits, std::function<Reply()> reload) const {
  return {Queue::change,
          [reloads = reloads_, number = ++reloads_->accepted, waits, reload = std::move(reload)] {
            LastReload& last = reloads->last;
            if (number > last.covers || (waits && !last.waited))
              last = {reloads->accepted, waits, reload()};
            return last.reply;
          },
          true};
}

StorageState Dispatcher::storage() const {
  StorageState state = daemon().storage();
  if (const auto fault = terms_.recorder ? terms_.recorder->fault() : std::nullopt)
    state.unstored.push_back(*fault);
  return state;
}

FabricState Dispatcher::unchecked_fabric(const SweepState& state) const {
  FabricState fabric{state.configuration, state.subnet, state.view, daemon().holds()};
  fabric.down_links = std::exchange(fabric.holds.lost, {});
  if (!fabric.subnet && state.topology) fabric.subnet = subnet_as_found(state.topology);
  return fabric;
}

FabricState Dispatcher::fabric(const SweepState& state) const {
  FabricState fabric = unchecked_fabric(state);
  if (fabric.subnet) {
    fabric.cabling =
        daemon().cabling({fabric.subnet->topology, state.configuration, fabric.holds.drains});
  }
  return fabric;
}

FabricState explored_fabric(const Dispatcher& dispatcher) {
  FabricState fabric = dispatcher.fabric(dispatcher.daemon().sweep_state());
  if (!fabric.subnet) throw Refused("not_ready", "the fabric has not been explored yet");
  return fabric;
}

void require_master(const SweepState& state, bool routed) {
  if (!state.topology) throw Refused("not_ready", "the fabric has not been explored yet");
  if (state.epoch == not_master) throw Refused("not_master", "this SM is not the master");
  if (routed && !state.view)
    throw Refused("not_ready", "the fabric has not been routed; `weft status` says why");
}

}  // namespace weft::control
