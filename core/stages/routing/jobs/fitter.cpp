// In a full tree, to route a permutation without collisions is to colour the edges of a bipartite
// graph, tier by tier. König's proof does that with alternating chains: an edge takes a colour that
// is free at one end, and the edge that had it at the other end does the same. `Fitter::relieve` is
// that chain in terms of prices, which also fit slow links, missing links and unequal flows.

#include "core/stages/routing/jobs/fitter.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>
#include <set>

#include "core/stages/routing/jobs/flow_search.hpp"
#include "core/stages/routing/quality.hpp"

namespace weft {
namespace {

using FlowIndex = std::uint32_t;

/// Effort is counted in links looked at, never in time, so that the result is always the same.
constexpr std::uint64_t effort_of_a_phase = 25'000'000;
/// For work that gains by degrees. A permutation needs the whole, since one shared link halves it.
constexpr std::uint64_t effort_of_a_short_phase = 7'000'000;
constexpr std::size_t longest_chain = 4096;
/// All that only breaks ties is this small beside the price of an overload.
constexpr double tie_price = 1e-4;
/// Ties are broken in the unit of one flow of other hosts on a link. More weight on a link's rank
/// leaves more room for later jobs, and costs other hosts more. So it falls to nothing as the new
/// jobs come to have half of the hosts.
constexpr double most_rank_weight = 0.5;
constexpr double own_bonus = 0.1;
/// For moving, along with a flow, all that its destination gets from others.
constexpr double diversion_weight = 8;

/// So steep that a busier link is worse than any path of less busy ones.
double overload_price(double share) {
  return share <= full_load ? 0 : (share - 1) * share * share * share * share;
}

/// By link: from 0 for the first of its lower switch's uplinks to 1 for the last, in an order
/// that the switches of a tier share.
std::vector<float> rank_links(const SwitchGraph& graph, const Tiers& tiers) {
  const std::vector<SwitchIndex> planes = find_planes(graph, tiers);
  std::vector<float> ranks(graph.links().size());
  for (const SwitchIndex at : graph.switches()) {
    std::map<std::tuple<SwitchIndex, SwitchIndex, PortNumber>, const SwitchGraph::Link*> uplinks;
    for (const auto& link : graph.links(at)) {
      if (tiers[link.to] > tiers[at]) uplinks[{planes[link.to], link.to, link.port}] = &link;
    }
    float place = 0;
    for (const auto& [key, link] : uplinks) {
      ranks[graph.index_of(*link)] = place++ / std::max<std::size_t>(uplinks.size() - 1, 1);
      ranks[graph.index_of(graph.reverse(*link))] = ranks[graph.index_of(*link)];
    }
  }
  return ranks;
}

class Fitter {
 public:
  Fitter(JobTraffic& traffic, std::span<const Freedom> freedoms, const Routes& plain,
         const Proof& proof)
      : plain_(plain),
        graph_(*plain.graph),
        flows_(traffic.flows),
        loads_(traffic.loads),
        search_(plain, proof),
        ranks_(rank_links(graph_, search_.tiers())),
        others_(estimate_other_flows(traffic, plain)),
        weights_(loads_.size()),
        has_fixed_load_(loads_.size()),
        crossing_(loads_.size()),
        by_endpoint_(graph_.endpoints().size()),
        passing_(graph_.size()) {
    for (FlowIndex index = 0; index < flows_.size(); ++index) {
      const JobFlow& flow = flows_[index];
      siblings(flow).push_back(index);
      if (freedoms[flow.job] == Freedom::none) {
        for (const std::uint32_t link : flow.path) has_fixed_load_[link] = true;
        continue;
      }
      movable_.push_back(index);
      has_permutation_ |= traffic.is_permutation[flow.job];
      for (const std::uint32_t link : flow.path) crossing_[link].push_back(index);
      if (freedoms[flow.job] == Freedom::full && traffic.is_permutation[flow.job])
        unplaced_.push_back(index);
    }
    const double hosts = graph_.endpoints().size() - graph_.size();
    rank_weight_ = most_rank_weight * std::max(1 - 2 * unplaced_.size() / hosts, 0.0);
  }

  void run() {
    weigh_tiers(std::nullopt);
    const Score first = score();
    const Paths as_found = paths();
    place();
    relieve_all();
    if (has_permutation_ && score().busiest > full_load) try_tier_by_tier();
    spare_others();
    if (first < score()) restore(as_found);
  }

 private:
  using Paths = std::vector<LinkPath>;

  /// Less is better.
  struct Score {
    /// The load of the busiest link that a movable flow crosses, as a share of its rate.
    double busiest = full_load;
    double price = 0;

    bool operator<(const Score& other) const {
      const bool is_as_busy = std::abs(busiest - other.busiest) < 1e-6;
      return is_as_busy ? price < other.price - 1e-6 : busiest < other.busiest;
    }
  };

  /// The share of all senders whose plain routes to one port pass a switch, and how they leave it.
  struct Passing {
    float share = 0;
    std::uint32_t exit = 0;
  };

  std::vector<FlowIndex>& siblings(const JobFlow& flow) {
    return by_endpoint_[flow.to - graph_.endpoints().data()];
  }
  double share(std::uint32_t link, double more = 0) const {
    return (loads_[link] + more) / graph_.megabits(link);
  }
  Hops tier_of(const SwitchGraph::Link& link) const {
    return std::min(search_.tiers()[link.from], search_.tiers()[link.to]);
  }

  /// What it costs to add a demand to a link.
  double price(std::uint32_t link, double demand) const {
    if (loads_[link] + demand <= graph_.megabits(link)) return 0;
    return weights_[link] * (overload_price(share(link, demand)) - overload_price(share(link)));
  }
  double price(const LinkPath& path, double demand) const {
    double sum = 0;
    for (const std::uint32_t link : path) sum += price(link, demand);
    return sum;
  }

  /// While one tier is at work, those below it are settled and those above it hardly count.
  /// A running job's links count double: it cannot give way, and is not to be slowed.
  void weigh_tiers(std::optional<Hops> at_work) {
    at_work_ = at_work;
    for (const auto& link : graph_.links()) {
      double& weight = weights_[graph_.index_of(link)];
      weight = has_fixed_load_[graph_.index_of(link)] ? 2 : 1;
      if (at_work && tier_of(link) != *at_work) weight *= tier_of(link) < *at_work ? 1e3 : 1e-3;
    }
  }

  Score score() const {
    Score found;
    for (std::uint32_t link = 0; link < loads_.size(); ++link) {
      found.price += weights_[link] * overload_price(share(link));
      if (!crossing_[link].empty()) found.busiest = std::max(found.busiest, share(link));
    }
    return found;
  }

  Paths paths() const {
    Paths all(movable_.size());
    for (std::size_t at = 0; at < all.size(); ++at) all[at] = flows_[movable_[at]].path;
    return all;
  }

  void restore(const Paths& all) {
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at] != flows_[movable_[at]].path) move(movable_[at], all[at]);
    }
  }

  void shift_load(const JobFlow& flow, double sign) {
    for (const std::uint32_t link : flow.path) loads_[link] += sign * flow.demand;
  }

  void move(FlowIndex index, const LinkPath& path) {
    JobFlow& flow = flows_[index];
    shift_load(flow, -1);
    for (const std::uint32_t link : flow.path) std::erase(crossing_[link], index);
    flow.path = path;
    for (const std::uint32_t link : flow.path) crossing_[link].push_back(index);
    shift_load(flow, +1);
  }

  /// An entry serves every sender. So a path that changes one where the plain routes to its
  /// destination have gathered takes them all onto the link of another.
  void sample_plain_routes(const JobFlow& flow) {
    constexpr std::size_t senders = 16;
    for (const std::uint32_t link : sampled_) passing_[graph_.links()[link].from] = {};
    sampled_.clear();
    for (std::size_t at = 0; at < senders; ++at)
      follow_route(plain_, flows_[movable_[at * movable_.size() / senders]].from, *flow.to,
                   sampled_);
    for (const std::uint32_t link : sampled_) {
      Passing& passing = passing_[graph_.links()[link].from];
      passing = {passing.share + 1.0F / senders, link};
    }
    passing_[flow.from] = {};
  }

  /// What the sampled flow costs others on a link: hosts in no job, those that send to its
  /// destination, and later jobs, for which the same last links stay free at every switch.
  double cost_to_others(std::uint32_t link) const {
    const Passing& passing = passing_[graph_.links()[link].from];
    return others_[link] + rank_weight_ * ranks_[link] +
           (passing.exit == link ? 0 : diversion_weight * passing.share);
  }

  /// The best path for a flow whose load has been taken off. Of equal paths it takes one that costs
  /// others little, and leans to its own links. With `ousts`, only running jobs count as load.
  std::optional<LinkPath> best_path(FlowIndex index, std::optional<std::uint32_t> barred,
                                    double noise, bool ousts = false) {
    const JobFlow& flow = flows_[index];
    search_.begin();
    for (const FlowIndex other : siblings(flow)) {
      if (other != index) search_.keep(flows_[other].path);
    }
    sample_plain_routes(flow);
    const double tie = tie_price * flow.demand / graph_.megabits(flow.path.front());
    const std::uint32_t seed = random_() | 1U;
    return search_.find(flow, [&](std::uint32_t link) {
      if (link == barred) return std::numeric_limits<double>::infinity();
      const bool is_own = std::find(flow.path.begin(), flow.path.end(), link) != flow.path.end();
      const double chance = ((link + 1) * seed >> 16) / 65536.0;
      const double taste = cost_to_others(link) - (is_own ? own_bonus : 0) + noise * chance;
      return (ousts && !has_fixed_load_[link] ? 0 : price(link, flow.demand)) + tie * taste;
    });
  }

  /// Gives the flows of new permutations their paths one by one, on links without their load.
  void place() {
    for (const FlowIndex index : unplaced_) shift_load(flows_[index], -1);
    for (const FlowIndex index : unplaced_) {
      const auto path = best_path(index, std::nullopt, 0);
      shift_load(flows_[index], +1);
      if (path) move(index, *path);
    }
  }

  /// One move of a chain.
  struct Step {
    FlowIndex flow;
    LinkPath before;
    double gain = 0;
    /// The dearest link that the flow has moved onto.
    std::uint32_t next = 0;
  };

  void undo(std::span<const Step> steps) {
    for (const Step& step : steps | std::views::reverse) move(step.flow, step.before);
  }

  /// Moves a flow off a link, unless that makes things clearly worse.
  std::optional<Step> move_off(std::uint32_t link, FlowIndex index, double noise) {
    const JobFlow& flow = flows_[index];
    shift_load(flow, -1);
    const auto path = best_path(index, link, noise);
    Step step{index, flow.path};
    if (path) {
      step.gain = price(flow.path, flow.demand) - price(*path, flow.demand);
      step.next = std::ranges::max(*path, {}, [&](std::uint32_t each) {
        return std::ranges::count(flow.path, each) > 0 ? -1 : price(each, flow.demand);
      });
    }
    const double tolerance = price(link, flow.demand) / 10;
    shift_load(flow, +1);
    if (!path || step.gain < -tolerance) return std::nullopt;
    move(index, *path);
    return step;
  }

  /// Moves a flow off a link, then another off the link that this one overloads, and so on until
  /// something is gained. Otherwise it undoes all.
  bool relieve(std::uint32_t link, std::size_t most_steps, std::uint64_t effort_limit) {
    constexpr unsigned most_misses = 3;
    const double least_gain = 1e-5 * weights_[link];
    std::vector<Step> chain;
    double gain = 0;
    for (unsigned misses = 0;
         misses < most_misses && chain.size() < most_steps && search_.effort() < effort_limit;) {
      const std::vector<FlowIndex>& crossing = crossing_[link];
      // The flow that has just come is the last, and is not to go straight back.
      const std::size_t choices = crossing.size() - (chain.empty() ? 0 : 1);
      if (choices == 0) break;
      const double noise = std::min<std::size_t>(chain.size(), 16) / 4.0;
      auto step = move_off(link, crossing[random_() % choices], noise);
      misses = step ? 0 : misses + 1;
      if (!step) continue;
      gain += step->gain;
      if (gain > least_gain) return true;
      link = step->next;
      chain.push_back(std::move(*step));
    }
    undo(chain);
    return false;
  }

  /// The overloaded links that are at work, the busiest first.
  std::vector<std::uint32_t> overloaded_links() const {
    std::vector<std::uint32_t> links;
    for (std::uint32_t link = 0; link < loads_.size(); ++link) {
      if (!crossing_[link].empty() && share(link) > full_load &&
          (!at_work_ || tier_of(graph_.links()[link]) == *at_work_))
        links.push_back(link);
    }
    std::ranges::stable_sort(links, std::greater{},
                             [&](std::uint32_t link) { return share(link); });
    return links;
  }

  /// Chains grow longer only once short ones gain no more.
  void relieve_all() {
    std::uint64_t limit =
        search_.effort() + (has_permutation_ ? effort_of_a_phase : effort_of_a_short_phase);
    const std::size_t longest = std::min(longest_chain, 4 * movable_.size());
    for (std::size_t steps = 2; steps <= 4 * longest && search_.effort() < limit;) {
      bool has_gained = false;
      for (const std::uint32_t link : overloaded_links()) {
        if (share(link) > full_load) has_gained |= relieve(link, steps, limit);
      }
      limit -= std::min<std::uint64_t>(limit, loads_.size() / 4);
      if (!has_gained) steps *= 4;
    }
  }

  /// Where every link is needed, a move in one tier collides in the next, and chains get nowhere.
  void try_tier_by_tier() {
    const Hops top = std::ranges::max(search_.tiers());
    if (top < 2) return;
    const Score before = score();
    const Paths best = paths();
    for (Hops tier = 0; tier < top; ++tier) {
      weigh_tiers(tier);
      relieve_all();
    }
    weigh_tiers(std::nullopt);
    relieve_all();
    if (!(score() < before)) restore(best);
  }

  /// Moves a flow to its best path, and notes what that gains in overloads and in cost to others.
  void move_to_best(FlowIndex index, bool ousts, std::vector<Step>& steps) {
    constexpr double noise = 0.3;
    const JobFlow& flow = flows_[index];
    const auto cost = [&](const LinkPath& path) {
      double sum = price(path, flow.demand) / tie_price;
      for (const std::uint32_t link : path) sum += cost_to_others(link);
      return sum;
    };
    shift_load(flow, -1);
    const auto path = best_path(index, std::nullopt, ousts ? noise : 0, ousts);
    const bool moves = path && *path != flow.path;
    if (moves) steps.push_back({index, flow.path, cost(flow.path) - cost(*path)});
    shift_load(flow, +1);
    if (moves) move(index, *path);
  }

  /// A flow takes the path that it would like, and the new flows on that take others. It is undone
  /// unless all together gain.
  bool trade_paths(FlowIndex index) {
    std::vector<Step> steps;
    move_to_best(index, true, steps);
    if (steps.empty()) return false;
    std::set<FlowIndex> met;
    for (const std::uint32_t link : flows_[index].path)
      met.insert(crossing_[link].begin(), crossing_[link].end());
    for (const FlowIndex other : met) {
      if (other != index && std::ranges::binary_search(unplaced_, other))
        move_to_best(other, false, steps);
    }
    double gain = 0;
    for (const Step& step : steps) gain += step.gain;
    if (gain < tie_price) undo(steps);
    return gain >= tie_price;
  }

  /// The flows that were placed last have had to take what was left, whatever it costs others.
  void spare_others() {
    constexpr unsigned most_rounds = 30;
    const Score before = score();
    const Paths placed = paths();
    const std::uint64_t limit = search_.effort() + effort_of_a_short_phase;
    bool has_gained = true;
    for (unsigned round = 0; round < most_rounds && std::exchange(has_gained, false); ++round) {
      for (const FlowIndex index : unplaced_)
        has_gained |= search_.effort() < limit && trade_paths(index);
    }
    if (before < score()) restore(placed);
  }

  const Routes& plain_;
  const SwitchGraph& graph_;
  std::vector<JobFlow>& flows_;
  std::vector<double>& loads_;
  FlowSearch search_;
  /// By link.
  const std::vector<float> ranks_;
  const std::vector<float> others_;
  std::vector<double> weights_;
  std::vector<bool> has_fixed_load_;
  /// By link: the movable flows on it.
  std::vector<std::vector<FlowIndex>> crossing_;
  /// By endpoint: all flows to it.
  std::vector<std::vector<FlowIndex>> by_endpoint_;
  /// By switch. `sampled_` has the links of the routes that it was counted from.
  std::vector<Passing> passing_;
  std::vector<std::uint32_t> sampled_;
  std::vector<FlowIndex> movable_;
  std::vector<FlowIndex> unplaced_;
  double rank_weight_ = 0;
  bool has_permutation_ = false;
  std::optional<Hops> at_work_;
  std::mt19937 random_;
};

}  // namespace

void fit_flows(JobTraffic& traffic, std::span<const Freedom> freedoms, const Routes& plain,
               const Proof& proof) {
  const auto is_free = [&](const JobFlow& flow) { return freedoms[flow.job] != Freedom::none; };
  if (std::ranges::any_of(traffic.flows, is_free)) Fitter(traffic, freedoms, plain, proof).run();
}

}  // namespace weft
