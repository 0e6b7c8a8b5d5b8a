// The commands of `weft health`.

#include "control/answers/health_report.hpp"
#include "control/commands.hpp"

namespace weft::control {

Json report_health(const Call& call) {
  DaemonLink& daemon = call.dispatcher.daemon();
  const SweepState state = daemon.sweep_state();
  require_master(state, true);
  return health_report(call.dispatcher.fabric(state), daemon.health({}), call.request);
}

Json poll_counters(const Call& call) {
  constexpr std::chrono::milliseconds between_looks{10};
  constexpr std::chrono::minutes longest_poll{5};
  DaemonLink& daemon = call.dispatcher.daemon();
  std::uint64_t awaited = 0;
  for (Duration waited{}; waited < longest_poll; waited += between_looks) {
    const SweepState state = daemon.sweep_state();
    require_master(state, true);
    if (!state.configuration->options.health.enabled) {
      throw Refused("not_ready",
                    "no counters are read; start weftd with --perfmgr, or put "
                    "`perfmgr TRUE` in opensm.conf and run `weft reload`");
    }
    const HealthState health = daemon.health({.poll = awaited == 0});
    // The number falls if the actor has been restarted.
    if (awaited == 0 || health.awaited < awaited) awaited = health.awaited;
    if (health.poll && health.poll->number >= awaited) return report_health(call);
    daemon.pause(between_looks);
  }
  throw Refused("busy", "the poll has not ended in five minutes; see `weft tap`");
}

}  // namespace weft::control
