// The commands that change the fabric, and the dry run of a change.

#include "config/loader.hpp"
#include "control/answers/draining.hpp"
#include "control/answers/plan_answer.hpp"
#include "control/commands.hpp"
#include "control/unstored.hpp"
#include "messages/events/control.hpp"

namespace weft::control {
namespace {

constexpr std::chrono::milliseconds look_period{10};
constexpr std::chrono::minutes longest_sweep_wait{5};
/// In a fabric that never comes to rest, this many sweeps after a command are enough.
constexpr Generation most_awaited_sweeps = 3;

void announce(const Call& call, std::string command, std::string subject = {}) {
  call.dispatcher.daemon().publish(
      Event(CommandGiven{std::move(command), std::move(subject), call.caller.uid}));
}

template <class Condition>
SweepState await_sweeps(DaemonLink& daemon, Condition is_over) {
  for (Duration waited{}; waited < longest_sweep_wait; waited += look_period) {
    SweepState state = daemon.sweep_state();
    require_master(state, false);
    if (is_over(state)) return state;
    daemon.pause(look_period);
  }
  throw Refused("busy", "the daemon has been sweeping for five minutes; see `weft tap`");
}

/// Waits for a sweep that began after `before`, and adds its outcome to an answer.
Json with_outcome(Json answer, DaemonLink& daemon, const SweepState& before) {
  const SweepState after = await_sweeps(daemon, [&](const SweepState& state) {
    return state.generation > before.generation + (state.sweeping ? most_awaited_sweeps : 0);
  });
  answer["generation"] = after.generation;
  answer["up"] = after.view && after.missing.empty();
  answer["problems"] = after.missing;
  return answer;
}

/// The daemon's state between two sweeps, when its actors agree with each other.
PlanTerms at_rest(const Dispatcher& dispatcher) {
  PlanTerms terms;
  await_sweeps(dispatcher.daemon(), [&](const SweepState& state) {
    if (state.sweeping) return false;
    terms = {.state = dispatcher.fabric(state), .configuration = state.configuration};
    if (state.view) {
      terms.dry_run = DryRun(*state.view, sweep_settings(*state.configuration),
                             dispatcher.daemon().route_keeper(), terms.state.holds);
    }
    return dispatcher.daemon().sweep_state().generation == state.generation;
  });
  if (!terms.state.subnet) throw Refused("not_ready", "the fabric has not been explored yet");
  return terms;
}

Json put_drains_in_force(const Call& call, const Subnet& subnet, const Drains& drains,
                         const std::string& subject) {
  DaemonLink& daemon = call.dispatcher.daemon();
  announce(call, call.request.command(), subject);
  daemon.set_drains(drains);
  Json answer = new_answer();
  answer["target"] = subject;
  answer["drains"] = drains_json(*subnet.topology, drains);
  return with_storage(with_outcome(std::move(answer), daemon, daemon.sweep(false)), daemon,
                      "weft-drains");
}

}  // namespace

Json sweep_fabric(const Call& call) {
  const bool full = call.request.flag("full");
  const bool wait = call.request.flag("wait");
  DaemonLink& daemon = call.dispatcher.daemon();
  require_master(daemon.sweep_state(), false);
  announce(call, "sweep");
  const SweepState before = daemon.sweep(full);
  return wait ? with_outcome(new_answer(), daemon, before) : new_answer();
}

Json reload_files(const Call& call) {
  const bool wait = call.request.flag("wait");
  DaemonLink& daemon = call.dispatcher.daemon();
  announce(call, "reload");
  const SweepState before = daemon.sweep_state();
  Diagnostics diagnostics;
  const bool accepted = daemon.reload(diagnostics);
  Json answer = new_answer();
  answer["accepted"] = accepted;
  answer["diagnostics"] = diagnostics_json(diagnostics);
  if (!wait || !accepted || before.epoch == not_master) return answer;
  try {
    return with_outcome(answer, daemon, before);
  } catch (const Refused&) {
    // The new files have lowered this SM's rank.
    if (daemon.sweep_state().epoch != not_master) throw;
    answer["handed_over"] = true;
    return answer;
  }
}

Json hand_over(const Call& call) {
  const bool undo = call.request.flag("undo");
  announce(call, undo ? "undo the handover" : "hand over");
  const DaemonLink::Handover result = call.dispatcher.daemon().hand_over(undo);
  Json answer = new_answer();
  answer["done"] = result.done;
  answer["successor"] = result.successor == Guid{} ? Json() : Json(hex(result.successor));
  answer["text"] = result.text;
  return answer;
}

Json drain_fabric(const Call& call) {
  const std::string name = call.request.text("target");
  require_master(call.dispatcher.daemon().sweep_state(), true);
  PlanTerms terms = at_rest(call.dispatcher);
  const Subnet& subnet = *terms.state.subnet;
  const std::string subject =
      add_drain(subnet, name, terms.dry_run.drains()).name(*subnet.topology);
  const Drains drains = terms.dry_run.drains();
  const std::string why = why_not_drained(
      terms.dry_run.settle(subnet.topology, sweep_settings(*terms.configuration)), drains);
  if (!why.empty()) throw Refused("refused", fmt::format("{} cannot be drained: {}", subject, why));
  return put_drains_in_force(call, subnet, drains, subject);
}

Json undrain_fabric(const Call& call) {
  const std::string name = call.request.text("target");
  require_master(call.dispatcher.daemon().sweep_state(), false);
  FabricState fabric = explored_fabric(call.dispatcher);
  const std::string subject = remove_drain(*fabric.subnet, name, fabric.holds.drains);
  return put_drains_in_force(call, *fabric.subnet, fabric.holds.drains, subject);
}

Json plan_change(const Call& call) {
  PlanTerms terms = at_rest(call.dispatcher);
  if (reads_files(call.request)) {
    const CommandLine line =
        changed_line(call.dispatcher.terms().line, call.request, terms.diagnostics);
    // The actors have the GUID of the port that was opened, which the files may leave open.
    Configuration running = *terms.state.configuration;
    running.options.guid = call.dispatcher.terms().configured_guid;
    terms.configuration = reload_configuration(line, running, terms.diagnostics);
  }
  return make_plan(std::move(terms), call.request);
}

}  // namespace weft::control
