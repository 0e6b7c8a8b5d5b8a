#include "control/answers/job_answer.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/inspect/inventory/host_list.hpp"
#include "core/inspect/jobs/job_hosts.hpp"
#include "core/inspect/jobs/placement.hpp"

namespace weft::control {
namespace {

/// All-to-all among 2,048 servers of 8 rails, or among 5,793 of one.
constexpr std::uint64_t most_job_flows = std::uint64_t{1} << 25;

JobPattern pattern_of(const Request& request) {
  const std::string name = request.has("pattern") ? request.text("pattern") : "ring";
  const auto pattern = parse_job_pattern(name);
  if (!pattern) throw unknown_word("bad_request", "pattern", name, job_pattern_names());
  if ((*pattern == JobPattern::pairs) != request.has("pairs"))
    throw Refused("bad_request", "the pattern pairs needs a file of pairs, and no other takes one");
  return *pattern;
}

std::vector<JobPair> pairs_of(const Request& request, std::span<const std::string> names) {
  Diagnostics diagnostics;
  const SourceText text(request.has("pairs_file") ? request.text("pairs_file") : "pairs",
                        request.text("pairs"));
  auto pairs = parse_job_pairs(text, names, diagnostics);
  if (diagnostics.has_errors())
    throw Refused("bad_input", std::string(trimmed(diagnostics.to_string())));
  return pairs;
}

Json job_time_json(std::uint64_t seconds) {
  return seconds == 0 ? Json() : Json(utc_text(std::chrono::system_clock::from_time_t(seconds)));
}

Json job_row(const ComputeJob& job, JobSpeed speed, const Inventory& inventory) {
  std::vector<std::string> names;
  std::size_t rails = 0;
  std::size_t away = 0;
  for (const ComputeJob::Server& server : job.servers) {
    names.push_back(name_of_server(inventory, server));
    rails = std::max(rails, server.size());
    away += std::ranges::count_if(server, [&](Guid port) {
      return port != Guid{} && inventory.topology().find_end_port(port) == no_port;
    });
  }
  return {{"name", job.name},
          {"pattern", to_string(job.pattern)},
          {"hosts", format_ordered_host_list(names)},
          {"servers", job.servers.size()},
          {"rails", rails},
          {"ports_away", away},
          {"flows", count_flows(job)},
          {"uid", job.owner},
          {"since", job_time_json(job.since)},
          {"until", job_time_json(job.until)},
          {"fitted", job.fitted_to.value_or(0) != 0},
          {"entries", count_moved_entries(job, inventory.topology())},
          {"plain_speed", speed.plain},
          {"speed", speed.fitted}};
}

/// Takes out the servers that have a port in a job.
void drop_busy_hosts(JobHosts& hosts, const ComputeJobs& jobs) {
  std::set<Guid> busy;
  for (const ComputeJob& job : jobs) {
    for (const ComputeJob::Server& server : job.servers) busy.insert(server.begin(), server.end());
  }
  busy.erase(Guid{});
  JobHosts free;
  for (std::size_t at = 0; at < hosts.names.size(); ++at) {
    if (std::ranges::any_of(hosts.servers[at], [&](Guid port) { return busy.contains(port); }))
      continue;
    free.names.push_back(std::move(hosts.names[at]));
    free.servers.push_back(std::move(hosts.servers[at]));
  }
  hosts = std::move(free);
}

}  // namespace

std::shared_ptr<const Inventory> inventory_of(const FabricState& fabric) {
  if (fabric.cabling) return {fabric.cabling, &fabric.cabling->inventory};
  return std::make_shared<const Inventory>(fabric.subnet->topology);
}

ComputeJob job_of(const Request& request, const char* hosts, const FabricState& fabric) {
  ComputeJob job{.pattern = pattern_of(request)};
  JobHosts found = find_job_hosts(*fabric.subnet, *inventory_of(fabric), request.text(hosts));
  job.servers = std::move(found.servers);
  if (job.pattern == JobPattern::pairs) job.pairs = pairs_of(request, found.names);
  if (const std::uint64_t flows = count_flows(job); flows > most_job_flows) {
    throw Refused("too_large",
                  fmt::format("the job has {} flows, and one can have {}", flows, most_job_flows));
  }
  return job;
}

Json jobs_json(const FittedJobs& jobs, const Inventory& inventory) {
  Json list = Json::array();
  const std::vector<JobSpeed> speeds = jobs.speeds();
  for (const ComputeJob& job : jobs.all())
    list.push_back(job_row(job, speeds[list.size()], inventory));
  return list;
}

Json job_json(const FittedJobs& jobs, std::string_view name, const Inventory& inventory) {
  const ComputeJob* job = jobs.find(name);
  return job == nullptr ? Json() : job_row(*job, jobs.speeds()[job - jobs.all().data()], inventory);
}

Json job_changes_json(const FittedJobs& before, const FittedJobs& after) {
  Json list = Json::array();
  const std::vector<JobSpeed> old_speeds = before.speeds();
  const std::vector<JobSpeed> new_speeds = after.speeds();
  for (std::size_t at = 0; at < old_speeds.size(); ++at) {
    list.push_back({{"name", before.all()[at].name},
                    {"before", old_speeds[at].fitted},
                    {"after", new_speeds[at].fitted}});
  }
  return list;
}

Json suggest_hosts(const Request& request, const FabricState& fabric, const FittedJobs& jobs) {
  const std::size_t count = request.number("count", raw(last_unicast_lid)).value_or(0);
  if (count == 0) throw Refused("bad_request", "the count of hosts must be 1 or more");
  const auto inventory = inventory_of(fabric);
  JobHosts hosts = request.has("from")
                       ? find_job_hosts(*fabric.subnet, *inventory, request.text("from"))
                       : all_job_hosts(*fabric.subnet, *inventory);
  drop_busy_hosts(hosts, jobs.all());
  if (count > hosts.names.size()) {
    throw Refused("refused",
                  fmt::format("only {} in no job",
                              counted(hosts.names.size(), "such host is", "such hosts are")));
  }
  const Routes& routes = *fabric.view->routes;
  const JobTraffic traffic(jobs.all(), routes);
  std::vector<std::string> names;
  for (const std::size_t at : place_job(*routes.graph, hosts.servers, traffic.loads, count))
    names.push_back(printable(hosts.names[at]));
  Json answer = new_answer();
  answer["hosts"] = format_ordered_host_list(names);
  answer["order"] = names;
  return answer;
}

}  // namespace weft::control
