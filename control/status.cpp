#include "control/answers/draining.hpp"
#include "control/answers/fabric_map.hpp"
#include "control/answers/inventory_answer.hpp"
#include "control/answers/listings.hpp"
#include "control/answers/port_maintenance.hpp"
#include "control/commands.hpp"
#include "control/unstored.hpp"
#include "core/base/text.hpp"
#include "core/cluster/election/sm_info.hpp"
#include "core/stages/links/lacks.hpp"

namespace weft::control {
namespace {

Json manager_json(const MemberStatus& member, const Subnet* subnet) {
  const PortIndex port =
      subnet == nullptr ? no_port : subnet->topology->find_end_port(member.standing.port);
  const bool has_lid = port != no_port && subnet->lids.of(port).assigned();
  return {{"port_guid", hex(member.standing.port)},
          {"port", port == no_port ? Json() : port_json(*subnet->topology, port)},
          {"lid", has_lid ? Json(raw(subnet->lids.of(port).base)) : Json()},
          {"member", member.name.empty() ? Json() : Json(printable(member.name))},
          {"role", to_string(member.standing.role)},
          {"priority", member.standing.priority},
          {"local", member.is_local},
          {"connected", member.is_connected},
          {"lost", !member.is_local && !member.name.empty() && !member.is_connected &&
                       member.standing.role == SmState::not_active},
          {"lag_seconds",
           member.lag ? Json(std::chrono::duration<double>(*member.lag).count()) : Json()},
          {"differences", member.differences}};
}

std::string_view subnet_state(const SweepState& state, SmState role) {
  if (!state.missing.empty()) return "not_up";
  if (state.view) return "up";
  return role == SmState::standby || role == SmState::not_active ? "not_managed" : "starting";
}

}  // namespace

Json report_status(const Call& call) {
  const Dispatcher::Terms& terms = call.dispatcher.terms();
  const SweepState state = terms.daemon->sweep_state();
  const FabricState fabric = call.dispatcher.fabric(state);
  const DaemonLink::Managers managers = terms.daemon->managers();
  const SmState role = managers.all.front().standing.role;
  const auto last_up = terms.observations->totals().last_up;

  Json answer = new_answer();
  answer["release"] = terms.release;
  answer["time"] = utc_text(std::chrono::system_clock::now());
  answer["uptime_seconds"] =
      (std::chrono::steady_clock::now() - terms.started) / std::chrono::seconds(1);
  answer["role"] = to_string(role);
  answer["subnet"] = subnet_state(state, role);
  answer["problems"] = state.missing;
  answer["unstored"] = unstored_json(call.dispatcher.storage());
  answer["lacking"] = state.view ? find_lacks(*state.view, state.configuration->options.qos)
                                 : std::vector<std::string>();
  answer["generation"] = state.generation;
  answer["sweeping"] = state.sweeping;
  answer["last_up"] = nullptr;
  if (last_up) {
    answer["last_up"] = {
        {"time", utc_text(last_up->time)}, {"seconds", last_up->seconds}, {"smps", last_up->smps}};
  }
  answer["stuck"] = Json::array();
  for (const auto& [actor, stall] : terms.observations->totals().stalls) {
    answer["stuck"].push_back({{"actor", actor},
                               {"stage", stall.stage.empty() ? Json() : Json(stall.stage)},
                               {"time", utc_text(stall.time)}});
  }
  answer["engine"] = state.view ? Json(state.view->routes->engine) : Json();
  answer["routes_adopted"] = state.view && state.view->routes->adopted;
  answer["qos"] = state.configuration->options.qos.enabled;
  answer["inherited_keys"] = state.configuration->inherited_keys;
  answer["clustered"] = managers.is_clustered;
  answer["managers"] = answer["faults"] = answer["drains"] = Json::array();
  for (const MemberStatus& member : managers.all)
    answer["managers"].push_back(manager_json(member, fabric.subnet.get()));
  answer["degraded"] = false;
  for (const char* list : {"degradations", "lost_switches", "silent_nodes", "disabled_ports"})
    answer[list] = Json::array();
  for (const char* part : {"fabric", "cabling", "capacity"}) answer[part] = nullptr;
  const bool wants_map = call.request.flag("map");
  if (!fabric.subnet) return answer;
  answer["fabric"] = census_json(fabric.cabling->inventory);
  answer["faults"] = faulty_links(fabric);
  answer["drains"] = drains_json(fabric, fabric.holds.drains);
  answer["disabled_ports"] = disabled_ports_json(fabric);
  answer["capacity"] =
      capacity_json(*fabric.subnet, fabric.cabling->inventory.tiers(), fabric.holds.drains);
  add_health(answer, fabric);
  if (wants_map) answer["map"] = map_of(fabric);
  return answer;
}

}  // namespace weft::control
