// The commands that change the fabric, and the dry run of a change.

#include "control/changes.hpp"

#include <pwd.h>

#include "config/loader.hpp"
#include "control/answers/cabling_answer.hpp"
#include "control/answers/draining.hpp"
#include "control/answers/health.hpp"
#include "control/answers/plan_answer.hpp"
#include "control/answers/port_maintenance.hpp"
#include "control/unstored.hpp"
#include "core/base/text.hpp"
#include "core/fabric/discovery/losses.hpp"
#include "core/inspect/names.hpp"
#include "core/stages/links/port_disabling.hpp"
#include "messages/events/control.hpp"

namespace weft::control {
namespace {

constexpr std::chrono::milliseconds look_period{10};
constexpr std::chrono::minutes longest_sweep_wait{5};
/// In a fabric that never comes to rest, this many sweeps after a command are enough.
constexpr Generation most_awaited_sweeps = 3;
constexpr std::size_t longest_note = 200;

MaintenanceNote note_of(const Call& call) {
  const auto text_of = [&](const char* field) {
    const std::string text = call.request.has(field) ? call.request.text(field) : "";
    if (text.size() <= longest_note) return std::string(trimmed(printable(text)));
    throw Refused("too_large", fmt::format("the {} has at most {} bytes", field, longest_note));
  };
  std::string owner = text_of("owner");
  if (owner.empty()) owner = user_name(call.caller.uid);
  std::ranges::replace(owner, ' ', '_');
  const auto now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  return {std::move(owner), text_of("reason"), static_cast<std::uint64_t>(now)};
}

/// Those of a request's target that are in the fabric, with the far end of each port's cable.
std::vector<Place> targets_of(const Call& call) try {
  std::vector<Place> places;
  const auto subnet =
      call.request.has("target") ? call.dispatcher.daemon().sweep_state().subnet : nullptr;
  if (!subnet) return places;
  const Topology& topology = *subnet->topology;
  for (const Named& each : find_all_named(*subnet, call.request.text("target"))) {
    const PortIndex peer = each.port == no_port ? no_port : topology.port(each.port).peer;
    if (peer != no_port) places.push_back(Place::of_port(topology, peer));
    places.push_back(each.port == no_port ? Place::of_node(topology, each.node)
                                          : Place::of_port(topology, each.port));
  }
  return places;
} catch (const BadName&) {
  return {};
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

Json put_in_force(const Call& call, const ChangeHolds& change, const std::string& subject) {
  DaemonLink& daemon = call.dispatcher.daemon();
  announce(call, call.request.command(), subject);
  daemon.change_holds(change);
  Json answer = new_answer();
  answer["target"] = subject;
  return with_storage(with_outcome(std::move(answer), daemon, daemon.sweep(false)), daemon,
                      "weft-drains");
}

Json with_drains(Json answer, const Dispatcher& dispatcher) {
  const FabricState fabric = explored_fabric(dispatcher);
  answer["drains"] = drains_json(fabric, fabric.holds.drains);
  answer["capacity"] =
      capacity_json(*fabric.subnet, fabric.cabling->inventory.tiers(), fabric.holds.drains);
  return answer;
}

/// Adds `done`, which says whether the ports show the change. One that has no link sends no trap.
Json with_ports_read(Json answer, const Dispatcher& dispatcher, const std::set<PortId>& ports,
                     bool disabled) {
  const auto are_done = [&] {
    const auto topology = at_rest(dispatcher).state.subnet->topology;
    return std::ranges::all_of(ports, [&](PortId id) {
      const PortIndex port = find_port(*topology, id);
      return port != no_port && is_disabled(*topology, port) == disabled;
    });
  };
  DaemonLink& daemon = dispatcher.daemon();
  if (!are_done()) answer = with_outcome(std::move(answer), daemon, daemon.sweep(true));
  answer["done"] = are_done();
  return answer;
}

std::set<PortId> ids_of(const Topology& topology, std::span<const PortIndex> ports) {
  std::set<PortId> ids;
  for (const PortIndex port : ports) ids.insert(PortId::of(topology.port(port)));
  return ids;
}

/// A standby's last look at the fabric may be old, so it takes another.
PlanTerms before_takeover(const Dispatcher& dispatcher) {
  DaemonLink& daemon = dispatcher.daemon();
  const auto require_standby = [](const SweepState& state) {
    if (state.epoch != not_master) throw Refused("refused", "this SM is the master already");
    if (!state.topology) throw Refused("not_ready", "the fabric has not been explored yet");
    return state;
  };
  require_standby(daemon.sweep_state());
  const Generation last = daemon.sweep(true).generation;
  for (Duration waited{}; waited < longest_sweep_wait; waited += look_period) {
    const SweepState state = require_standby(daemon.sweep_state());
    if (state.generation > last && !state.sweeping) {
      if (is_cut_off(*state.topology)) throw Refused("not_ready", "this SM's own link is down");
      PlanTerms terms{.state = dispatcher.fabric(state), .configuration = state.configuration};
      terms.dry_run.drains() = terms.state.holds.drains;
      return terms;
    }
    daemon.pause(look_period);
  }
  throw Refused("busy", "the daemon has been exploring for five minutes; see `weft tap`");
}

/// Adds what the cluster says: how this member's files differ, and whether it has the state.
Json with_membership(Json plan, const DaemonLink::Managers& managers) {
  Json& takeover = plan["takeover"];
  if (takeover.is_null()) takeover["settings"] = Json::array();
  takeover["has_state"] = managers.is_clustered && managers.all.front().lag.has_value();
  takeover["differences"] = Json::array();
  for (const MemberStatus& member : managers.all) {
    if (member.standing.role == SmState::master) takeover["differences"] = member.differences;
  }
  return plan;
}

}  // namespace

std::string user_name(std::uint32_t uid) {
  std::array<char, 4096> buffer{};
  passwd entry{};
  passwd* found = nullptr;
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? std::to_string(uid) : printable(entry.pw_name);
}

void announce(const Call& call, std::string command, std::string subject) {
  call.dispatcher.daemon().publish(
      Event(CommandGiven{std::move(command), std::move(subject), call.caller.uid,
                         user_name(call.caller.uid), targets_of(call)}));
}

Json with_outcome(Json answer, DaemonLink& daemon, const SweepState& before) {
  const SweepState after = await_sweeps(daemon, [&](const SweepState& state) {
    return state.generation > before.generation + (state.sweeping ? most_awaited_sweeps : 0);
  });
  answer["generation"] = after.generation;
  answer["up"] = after.view && after.missing.empty();
  answer["problems"] = after.missing;
  return answer;
}

PlanTerms at_rest(const Dispatcher& dispatcher, bool checks_cabling) {
  PlanTerms terms;
  await_sweeps(dispatcher.daemon(), [&](const SweepState& state) {
    if (state.sweeping) return false;
    terms = {
        .state = checks_cabling ? dispatcher.fabric(state) : dispatcher.unchecked_fabric(state),
        .configuration = state.configuration};
    if (state.view) {
      terms.dry_run = DryRun(*state.view, sweep_settings(*state.configuration, state.view.get()),
                             dispatcher.daemon().installed_routes(), terms.state.holds);
      terms.dry_run.jobs() = dispatcher.daemon().jobs();
    }
    return dispatcher.daemon().sweep_state().generation == state.generation;
  });
  if (!terms.state.subnet) throw Refused("not_ready", "the fabric has not been explored yet");
  return terms;
}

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
  const bool persist = call.request.flag("persist");
  if (undo && persist) throw Refused("bad_request", "an undone handover cannot persist");
  announce(call, undo ? "undo the handover" : "hand over");
  const DaemonLink::Handover result = call.dispatcher.daemon().hand_over(undo, persist);
  Json answer = new_answer();
  answer["done"] = result.done;
  answer["successor"] = result.successor == Guid{} ? Json() : Json(hex(result.successor));
  answer["text"] = result.text;
  return persist ? with_storage(std::move(answer), call.dispatcher.daemon(), "weft-aside") : answer;
}

Json drain_fabric(const Call& call) {
  const std::string name = call.request.text("target");
  const MaintenanceNote note = note_of(call);
  require_master(call.dispatcher.daemon().sweep_state(), true);
  PlanTerms terms = at_rest(call.dispatcher);
  const Subnet& subnet = *terms.state.subnet;
  const std::string subject = add_drains(subnet, name, note, terms.dry_run.drains());
  const Drains drains = terms.dry_run.drains();
  const std::string why = why_not_drained(
      terms.dry_run.settle(subnet.topology,
                           sweep_settings(*terms.configuration, terms.state.view.get())),
      drains);
  if (!why.empty()) throw Refused("refused", fmt::format("{} cannot be drained: {}", subject, why));
  return with_drains(put_in_force(call, {drains}, subject), call.dispatcher);
}

Json undrain_fabric(const Call& call) {
  const std::string name = call.request.text("target");
  require_master(call.dispatcher.daemon().sweep_state(), false);
  const FabricState fabric = explored_fabric(call.dispatcher);
  Drains drains = fabric.holds.drains;
  const std::string subject = remove_drains(fabric, name, drains);
  return with_drains(put_in_force(call, {drains}, subject), call.dispatcher);
}

Json disable_ports(const Call& call) {
  const std::string name = call.request.text("target");
  const MaintenanceNote note = note_of(call);
  require_master(call.dispatcher.daemon().sweep_state(), true);
  PlanTerms terms = at_rest(call.dispatcher);
  const Subnet& subnet = *terms.state.subnet;
  const auto ports = add_disabled(subnet, name, note, terms.dry_run.drains());
  const std::string subject = name_ports(*subnet.topology, ports);
  const Drains drains = terms.dry_run.drains();
  const std::string why = why_not_disabled(
      subnet, ports,
      terms.dry_run.settle(subnet.topology,
                           sweep_settings(*terms.configuration, terms.state.view.get())));
  if (!why.empty())
    throw Refused("refused", fmt::format("{} cannot be disabled: {}", subject, why));
  return with_ports_read(put_in_force(call, {drains}, subject), call.dispatcher,
                         ids_of(*subnet.topology, ports), true);
}

Json enable_ports(const Call& call) {
  const std::string name = call.request.text("target");
  require_master(call.dispatcher.daemon().sweep_state(), false);
  const FabricState fabric = at_rest(call.dispatcher).state;
  const Topology& topology = *fabric.subnet->topology;
  ChangeHolds change{fabric.holds.drains};
  const auto ports = remove_disabled(fabric, name, change.drains);
  change.enable = ids_of(topology, ports);
  return with_ports_read(put_in_force(call, change, name_ports(topology, ports)), call.dispatcher,
                         change.enable, false);
}

Json release_links(const Call& call) {
  const std::string name = call.request.text("target");
  require_master(call.dispatcher.daemon().sweep_state(), true);
  const FabricState fabric = at_rest(call.dispatcher).state;
  const Topology& topology = *fabric.subnet->topology;
  const auto ports = find_quarantined(fabric, name);
  return put_in_force(call, {.drains = fabric.holds.drains, .release = ids_of(topology, ports)},
                      name_ports(topology, ports));
}

Json reroute_fabric(const Call& call) {
  DaemonLink& daemon = call.dispatcher.daemon();
  require_master(daemon.sweep_state(), false);
  announce(call, "reroute");
  daemon.route_afresh();
  return with_outcome(new_answer(), daemon, daemon.sweep(false));
}

Json accept_cabling(const Call& call) {
  require_master(call.dispatcher.daemon().sweep_state(), false);
  const FabricState fabric = at_rest(call.dispatcher).state;
  if (const std::string& file = fabric.configuration->options.files.expected_topology_file;
      !file.empty()) {
    throw Refused("refused", fmt::format("expected_topology_file is set, so write the fabric to "
                                         "it: weft topology > {} && weft reload",
                                         printable(file)));
  }
  for (const DownLink& link : fabric.down_links) {
    const std::string_view why = lost_link_state(fabric, link);
    if (why.empty() || why == "down") continue;
    throw Refused("refused",
                  fmt::format("links that are {} would be left out, and found unexpected on their "
                              "return; `weft links` lists them: bring them back first",
                              why));
  }
  announce(call, "accept the cabling");
  const auto cabling = std::make_shared<const Cabling>(Cabling::of(*fabric.subnet->topology));
  DaemonLink& daemon = call.dispatcher.daemon();
  daemon.accept_cabling(cabling);
  ChangeHolds change{fabric.holds.drains};
  std::ranges::copy_if(
      fabric.down_links, std::back_inserter(change.forget),
      [&](const DownLink& link) { return lost_link_state(fabric, link) == "down"; });
  daemon.change_holds(std::move(change));
  Json answer = report_cabling(fabric, call.request);
  answer["accepted"] = cabling->cables.size();
  return with_storage(std::move(answer), daemon, "weft-cabling");
}

Json plan_change(const Call& call) {
  const bool takeover = call.request.flag("takeover");
  PlanTerms terms = takeover ? before_takeover(call.dispatcher) : at_rest(call.dispatcher, false);
  if (reads_files(call.request)) {
    const CommandLine line =
        changed_line(call.dispatcher.terms().line, call.request, terms.diagnostics);
    // The actors have the GUID of the port that was opened, which the files may leave open.
    Configuration running = *terms.state.configuration;
    running.options.guid = call.dispatcher.terms().configured_guid;
    terms.configuration = reload_configuration(line, running, terms.diagnostics);
  }
  Json plan = make_plan(std::move(terms), call.request);
  return takeover ? with_membership(std::move(plan), call.dispatcher.daemon().managers()) : plan;
}

}  // namespace weft::control
