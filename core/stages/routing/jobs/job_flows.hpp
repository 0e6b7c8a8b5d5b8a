#pragma once

#include <boost/container/small_vector.hpp>

#include "core/stages/routing/jobs/compute_job.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

/// Indices into `SwitchGraph::links()`, in the order in which packets cross them.
using LinkPath = boost::container::small_vector<std::uint32_t, 4>;

/// What one job sends from the hosts of one switch to a host port on another.
struct JobFlow {
  SwitchIndex from = no_switch;
  /// The job's place among the jobs.
  std::uint32_t job = 0;
  const SwitchGraph::Endpoint* to = nullptr;
  /// Mb/s, when the job's busiest port sends or receives at its full rate.
  double demand = 0;
  LinkPath path;
};

/// What jobs put on the links between switches.
struct JobTraffic {
  /// Hosts that are away, and flows that do not arrive, are left out.
  JobTraffic(const ComputeJobs& jobs, const Routes& routes);

  /// By job: the share of its full rate that its busiest link leaves it, at most 1.
  std::vector<double> speeds(const SwitchGraph& graph) const;

  std::vector<JobFlow> flows;
  /// By link: Mb/s.
  std::vector<double> loads;
  /// By job: whether no port has two flows in one direction, so that each needs a whole link.
  std::vector<bool> is_permutation;
  /// By endpoint of the graph: whether it is in a job.
  std::vector<bool> is_busy;
};

/// By link: the flows that it would carry on average, if the hosts in no job were paired at random.
std::vector<float> estimate_other_flows(const JobTraffic& traffic, const Routes& routes);

/// Why a job is too much on top of the running ones, in words for the operator. Empty if it is not.
/// Jobs may share hosts, so nothing else bounds what each repair must prove and a restart must
/// read.
std::string why_no_room(const ComputeJob& job, const ComputeJobs& running,
                        const SwitchGraph& graph);

/// A link counts as overloaded above this share of its rate, which allows for rounding.
inline constexpr double full_load = 1.0001;

/// The endpoint with this port GUID, or null.
const SwitchGraph::Endpoint* find_endpoint(const SwitchGraph& graph, Guid port);

}  // namespace weft
