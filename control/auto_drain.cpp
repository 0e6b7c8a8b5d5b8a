#include "control/auto_drain.hpp"

#include <unistd.h>

#include "control/answers/auto_drain_policy.hpp"
#include "control/answers/json.hpp"
#include "messages/events/health.hpp"

namespace weft::control {

void AutoDrain::act() {
  try {
    const SweepState state = dispatcher_.daemon().sweep_state();
    if (!state.view || !state.configuration->options.health.auto_drain) return;
    const HealthState health = dispatcher_.daemon().health({});
    if (health.poll) act_on(dispatcher_.fabric(state), health);
  } catch (const NoAnswer&) {
    // The next poll brings another try.
    return;
  }
}

void AutoDrain::act_on(const FabricState& fabric, const HealthState& health) {
  const Topology& topology = *fabric.subnet->topology;
  DaemonLink& daemon = dispatcher_.daemon();
  const std::vector<PortIndex> clean = links_to_restore(fabric, health);
  for (const PortIndex port : clean) {
    if (command("undrain", topology, port).empty())
      daemon.publish(Event(AutoDrainEnded{LinkEnds::of(topology, port)}));
  }
  // The budget has changed.
  if (!clean.empty()) return;
  const std::set<PortId> told = std::exchange(refused_, {});
  for (auto& [port, reason, obstacle] : links_to_drain(fabric, health)) {
    const LinkEnds ends = LinkEnds::of(topology, port);
    if (obstacle.empty()) obstacle = command("drain", topology, port, reason);
    if (obstacle.empty()) return daemon.publish(Event(AutoDrained{{ends, reason}}));
    const PortId id = PortId::of(topology.port(port));
    refused_.insert(id);
    if (!told.contains(id)) daemon.publish(Event(AutoDrainRefused{{ends, obstacle}}));
  }
}

std::string AutoDrain::command(std::string_view name, const Topology& topology, PortIndex port,
                               const std::string& reason) const {
  Json request = new_answer();
  request["command"] = name;
  request["target"] =
      fmt::format("{}/{}", topology.node_of(port).guid(), topology.port(port).number);
  if (!reason.empty()) request.update({{"owner", auto_drain_owner}, {"reason", reason}});
  const Reply reply = dispatcher_.accept(to_line(request), {geteuid(), true}).run();
  return Json::parse(reply.line).value("error", "");
}

}  // namespace weft::control
