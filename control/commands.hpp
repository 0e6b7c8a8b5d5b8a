#pragma once

#include "control/answers/request.hpp"
#include "control/dispatcher.hpp"

namespace weft::control {

/// One request as it is carried out.
struct Call {
  const Dispatcher& dispatcher;
  const Request& request;
  Caller caller;
};

// Each throws `Refused`, `BadName` or `NoAnswer` if it cannot be done.

Json report_status(const Call& call);
Json report_isolation(const Call& call);
Json report_health(const Call& call);
Json poll_counters(const Call& call);
Json sweep_fabric(const Call& call);
Json reload_files(const Call& call);
Json hand_over(const Call& call);
Json drain_fabric(const Call& call);
Json undrain_fabric(const Call& call);
Json disable_ports(const Call& call);
Json enable_ports(const Call& call);
Json release_links(const Call& call);
Json reroute_fabric(const Call& call);
Json add_job(const Call& call);
Json remove_job(const Call& call);
Json list_jobs(const Call& call);
Json place_hosts(const Call& call);
Json accept_cabling(const Call& call);
Json plan_change(const Call& call);

/// The fabric, once it has been explored.
FabricState explored_fabric(const Dispatcher& dispatcher);
/// Refuses unless this SM is master, and with `routed` has routed the fabric.
void require_master(const SweepState& state, bool routed);

}  // namespace weft::control
