#pragma once

#include <map>
#include <random>

#include "core/stages/routing/jobs/fitted_jobs.hpp"
#include "tests/support/installing.hpp"

namespace weft::testing {

/// Puts a list in a random order, which is the same with every standard library.
template <class List>
void shuffle(List& list, std::mt19937& random) {
  for (std::size_t left = list.size(); left > 1; --left)
    std::swap(list[left - 1], list[random() % left]);
}

/// The named servers that have at least half the rails of the best, in a random order.
std::vector<ComputeJob::Server> scattered_servers(const Subnet& subnet, unsigned seed);

/// The plan with routes fitted to the jobs.
RoutingPlan steered(FittedJobs& jobs, const RoutingPlan& plain, bool fit = true);

/// Has a share of the cables between switches run at 1x.
void slow_down(Blueprint& fabric, double share, unsigned seed);

/// Gb/s of payload in the simulator's flow model, by name, on the site's routes as they are or with
/// `fit` on routes that are fitted to the job at hand.
///
/// `ring` is the slowest flow of a ring over a random half of the servers, and `ring_bound` the
/// most that its hosts' links and the links of their switches allow. `others` is the mean of random
/// pairs among all other hosts while that ring runs.
std::map<std::string, double> measure_ring(Installed& site, unsigned seed, bool fit);
/// `all_to_all` is what a port sends if all keep to the pace of the slowest flow, among as many
/// random servers as 200,000 flows allow. `all_to_all_on_ring` is the same on the ring's routes.
std::map<std::string, double> measure_all_to_all(Installed& site, unsigned seed, bool fit);
/// The mean of random pairs among all hosts.
double measure_pairs(const Installed& site, unsigned seed);

}  // namespace weft::testing
