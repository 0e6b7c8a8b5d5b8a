// The commands by which a scheduler tells of its jobs.

#include "control/answers/job_answer.hpp"
#include "control/changes.hpp"
#include "control/unstored.hpp"
#include "core/base/text.hpp"
#include "core/stages/routing/jobs/job_flows.hpp"

namespace weft::control {
namespace {

constexpr std::size_t most_compute_jobs = 10'000;
constexpr std::uint64_t longest_job_lifetime = std::uint64_t{366} * 24 * 3600;

std::string job_name_of(const Request& request) {
  std::string name = request.text("name");
  if (is_job_name(name)) return name;
  throw Refused("bad_request",
                fmt::format("\"{}\" cannot name a job: take up to {} letters, digits and ._-+:@, "
                            "with a letter or a digit first",
                            printable(name.substr(0, 80)), ComputeJob::longest_name));
}

FabricState routed_fabric(const Dispatcher& dispatcher) {
  const SweepState state = dispatcher.daemon().sweep_state();
  require_master(state, true);
  return dispatcher.fabric(state);
}

Json change_jobs(const Call& call, const std::string& name, ChangeJobs change) {
  DaemonLink& daemon = call.dispatcher.daemon();
  announce(call, change.add ? "add the job" : "remove the job", name);
  daemon.change_jobs(std::move(change));
  Json answer = new_answer();
  answer["name"] = name;
  return with_storage(with_outcome(std::move(answer), daemon, daemon.sweep(false)), daemon,
                      "weft-jobs");
}

}  // namespace

Json add_job(const Call& call) {
  const std::string name = job_name_of(call.request);
  const auto lifetime = call.request.number("lifetime", longest_job_lifetime);
  if (lifetime == 0U) throw Refused("bad_request", "a lifetime is at least a second");
  const FabricState fabric = routed_fabric(call.dispatcher);
  ComputeJob job = job_of(call.request, "hosts", fabric);
  job.name = name;
  job.owner = call.caller.uid;

  DaemonLink& daemon = call.dispatcher.daemon();
  const FittedJobs running = daemon.jobs();
  if (!running.refusal().empty())
    throw Refused("refused", "routes cannot be fitted to a job: " + running.refusal());
  if (running.find(name) != nullptr)
    throw Refused("refused", fmt::format("there is a job {} already; remove it first", name));
  if (running.all().size() >= most_compute_jobs)
    throw Refused("too_large", fmt::format("there are {} jobs already", most_compute_jobs));
  const std::string why = why_no_room(job, running.all(), *fabric.view->routes->graph);
  if (!why.empty()) throw Refused("too_large", why);

  Json answer = change_jobs(
      call, name, {.add = std::move(job), .lifetime = std::chrono::seconds(lifetime.value_or(0))});
  // It stays null if the job's lifetime is over already.
  answer["job"] = job_json(daemon.jobs(), name, *inventory_of(fabric));
  return answer;
}

Json remove_job(const Call& call) {
  const std::string name = job_name_of(call.request);
  require_master(call.dispatcher.daemon().sweep_state(), true);
  const FittedJobs running = call.dispatcher.daemon().jobs();
  const ComputeJob* job = running.find(name);
  if (job == nullptr)
    throw Refused("refused", fmt::format("there is no job {}; `weft jobs` lists them", name));
  if (!call.caller.is_owner && job->owner != call.caller.uid)
    throw Refused("forbidden", fmt::format("{} added the job {}", user_name(job->owner), name));
  return change_jobs(call, name, {.remove = name});
}

Json list_jobs(const Call& call) {
  const FabricState fabric = routed_fabric(call.dispatcher);
  const FittedJobs jobs = call.dispatcher.daemon().jobs();
  Json answer = new_answer();
  answer["jobs"] = jobs_json(jobs, *inventory_of(fabric));
  answer["refusal"] = jobs.refusal().empty() ? Json() : Json(jobs.refusal());
  return answer;
}

Json place_hosts(const Call& call) {
  const FabricState fabric = routed_fabric(call.dispatcher);
  return suggest_hosts(call.request, fabric, call.dispatcher.daemon().jobs());
}

}  // namespace weft::control
