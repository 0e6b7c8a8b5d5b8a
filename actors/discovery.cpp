#include "actors/discovery.hpp"

#include "actors/cache_folder.hpp"
#include "actors/fabric_news.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/fabric/discovery/exploration.hpp"
#include "core/fabric/discovery/naming.hpp"
#include "core/fabric/discovery/silent_link_poll.hpp"
#include "core/sweep/stage_results.hpp"
#include "messages/events/multicast.hpp"

namespace weft {
namespace {

/// For multicast tops that are written between sweeps.
constexpr std::chrono::seconds tops_retry_time{1};
constexpr unsigned most_tops_attempts = 4;
/// Any other tick is the number of such an attempt.
constexpr std::uint64_t poll_tick = 0;
constexpr std::chrono::seconds poll_pause{1};
/// A master explores again long before this, so only one that has stood down stops polling.
constexpr std::chrono::seconds longest_polling{30};

class Discovery : public Stage<DiscoveryActor> {
 public:
  static constexpr const char* name = "discovery";

  Discovery(Handle::pointer actor, const Services& services) : Stage(actor, services, name) {
    memory_.neighbors = std::make_shared<const Neighbors>(
        CacheFolder(services.storage, events).load("neighbors", parse_neighbors));
  }

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const Discover& request) { discover(request); },
        [this](const RunStage& request) { write_switches(request); },
        [this](const SetMulticastTops& change) {
          if (change.epoch != context.epoch) return;
          memory_.switches.set_multicast_tops(*change.topology, change.tops);
          if (!change.in_sweep) write_tops(1);
        },
        [this](const KeysKnown& keys) {
          if (!keys.cabling->empty()) memory_.neighbors = keys.cabling;
        },
        [this](Tick tick) {
          tick.which == poll_tick ? poll_silent_links() : write_tops(tick.which);
        },
    };
  }

 private:
  void take_up(const SweepContext& next) {
    if (!begin(next)) return;
    memory_.switches.forget_wishes();
    topology_.reset();
  }

  void write_switches(const RunStage& request) {
    take_up(request.context);
    const Subnet& subnet = *request.data.view.subnet;
    topology_ = subnet.topology;
    memory_.switches.set_unicast(subnet.lids.top(), options().ports.packet_life_time);
    using enum SwitchInfoJob::Fields;
    answer_after(request,
                 std::make_shared<SwitchInfoJob>(topology_, memory_.switches,
                                                 request.stage == "switches" ? unicast : multicast),
                 [](const SwitchInfoJob& job) { return switches_written(job); });
  }

  /// The next attempt is planned at once, since a sweep may cancel this one. It sends what is left.
  void write_tops(std::uint64_t attempt) {
    if (!topology_) return;
    const bool is_last = attempt == most_tops_attempts;
    if (!is_last) self->delayed_send(Handle(self), tops_retry_time, Tick{attempt + 1});
    jobs.run(context.epoch,
             std::make_shared<SwitchInfoJob>(topology_, memory_.switches,
                                             SwitchInfoJob::Fields::multicast),
             [this, is_last, topology = topology_](const SwitchInfoJob& job) {
               for (const SmpFailure& failure : job.report().failures) {
                 if (!is_last && failure.outcome != SmpOutcome::rejected) continue;
                 events.publish(MulticastTableNotWritten{
                     Place::of_node(*topology, topology->port(failure.port).node), failure.cause});
               }
             });
  }

  void discover(const Discover& request) {
    take_up(request.context);
    const bool polls = context.epoch != not_master && !options().sweep.once;
    ExplorationTerms terms{
        .generation = context.generation,
        .scope = request.order.scope,
        .may_write = context.epoch != not_master,
        .trusts_init = request.order.trusts_init,
        .top_lid = request.order.top_lid,
        .own_port = options().guid,
        .skips_silent_links = polls && request.order.scope.every_switch != Look::heavy};
    answer_after(
        request,
        std::make_shared<ExplorationJob>(request.order.previous, std::move(terms), memory_),
        [this, polls, previous = request.order.previous,
         drains = request.order.drains](const ExplorationJob& job) {
          Explored found{job.topology(), job.unfinished(), {}, job.smps()};
          if (!found.topology) return found;
          found.topology = name_nodes(found.topology);
          if (previous && previous != found.topology)
            news_.tell(previous, *found.topology, drains ? *drains : Drains());
          found.isolated = news_.explain(*found.topology, memory_.isolated);
          to_poll_ = polls && !memory_.strikes.empty() ? found.topology : nullptr;
          polls_until_ = now(self) + longest_polling;
          plan_poll();
          return found;
        });
  }

  std::shared_ptr<const Topology> name_nodes(std::shared_ptr<const Topology> topology) {
    if (std::exchange(named_under_, context.configuration) != context.configuration) named_ = {};
    topology = with_names(std::move(topology), context.configuration->node_names, named_);
    named_ = topology->revisions();
    return topology;
  }

  void plan_poll() {
    if (to_poll_ && !std::exchange(is_poll_planned_, true))
      self->delayed_send(Handle(self), poll_pause, Tick{poll_tick});
  }

  /// The next sweep cuts a poll short, and takes up the links that have answered.
  void poll_silent_links() {
    is_poll_planned_ = false;
    if (now(self) > polls_until_) to_poll_.reset();
    if (to_poll_ && jobs.is_idle())
      jobs.run(context.epoch, std::make_shared<SilentLinkPoll>(*to_poll_, memory_), [](auto&) {});
    plan_poll();
  }

  ExplorationMemory memory_;
  FabricNews news_{events};
  /// The nodes that were last given their names, and from which files.
  NodeRevisions named_;
  std::shared_ptr<const Configuration> named_under_;
  /// That of the last sweep of this epoch to have programmed the switches.
  std::shared_ptr<const Topology> topology_;
  /// The result of the last exploration, if any node did not answer it.
  std::shared_ptr<const Topology> to_poll_;
  Instant polls_until_;
  bool is_poll_planned_ = false;
};

}  // namespace

DiscoveryActor spawn_discovery(const Services& services) {
  return spawn_actor<Discovery>(services.system, services);
}

}  // namespace weft
