#include "messages/events/routing.hpp"

#include "actors/cache_folder.hpp"
#include "actors/dump_writer.hpp"
#include "actors/running_jobs.hpp"
#include "actors/stage.hpp"
#include "config/cache_files.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/routing/install/installed_routes.hpp"
#include "core/stages/routing/install/lft_writer.hpp"
#include "core/stages/routing/torus/engine.hpp"
#include "core/sweep/early_answers.hpp"
#include "core/sweep/stage_results.hpp"
#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"

namespace weft {
namespace {

const QosOverrides& overrides_in(const SubnetView& view) {
  static const QosOverrides none;
  return view.policy ? view.policy->overrides() : none;
}

class Routing : public Stage<RoutingActor> {
 public:
  static constexpr const char* name = "routing";

  Routing(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        cache_(services.storage, events),
        stored_digest_(cache_.load("weft-routing", parse_routing_digest)),
        dumps_(services.storage),
        running_(services, events) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) {
          if (request.data.distrusts_tables) shadow_.forget_all();
          take_up(request.context, *request.data.view.subnet);
          if (request.stage == "assumed routes") return request.answer(assume(request.data));
          request.data.is_audit() ? audit(request) : route(request);
        },
        [this](InspectRouting) { return RoutingState{installed_}; },
        [this](RouteAfresh) {
          installed_.start_afresh();
          running_.start_afresh();
          return Done{};
        },
        [this](InspectJobs) { return JobsState{running_.jobs()}; },
        [this](ChangeJobs& change) {
          running_.change(context, std::move(change));
          return Done{};
        },
    };
  }

 private:
  void take_up(const SweepContext& next, const Subnet& subnet) {
    if (begin(next)) {
      shadow_.forget_all();
      installed_ = {};
      running_.take_over(context);
    }
    shadow_.follow(*subnet.topology, subnet.lids.top(), next.generation);
  }

  void route(const RunStage& request) {
    const auto& topology = request.data.view.subnet->topology;
    if (context.takeover) context.takeover->seed(shadow_, *topology);
    jobs.run(context.epoch, std::make_shared<LftReader>(topology, shadow_),
             [this, request](const LftReader& reader) { install(request, reader.report().gets); });
  }

  StageResult assume(const SweepData& data) const {
    return routes_assumed(data, options().routing, options().qos, overrides_in(data.view));
  }

  RouteDecision decide(const SweepData& data) {
    const std::uint64_t digest = context.configuration->routing_digest;
    OldTable found;
    // Tables that were made under other settings are what the operator wants replaced.
    const auto& takeover = context.takeover;
    const std::uint64_t made_under = takeover && takeover->settlement
                                         ? takeover->settlement->routing_digest.value()
                                         : stored_digest_.value_or(digest);
    if (!data.afresh && made_under == digest)
      found = [this](Guid node) { return shadow_.table(node).own(); };
    return installed_.decide({data.view.subnet, options().routing, options().qos,
                              overrides_in(data.view), digest, data.rebalance,
                              running_.jobs().without_jobs(*data.view.subnet, found),
                              data.settled.get()});
  }

  void install(const RunStage& request, std::size_t reads) {
    const Instant began = now(self);
    RouteDecision decision = decide(request.data);
    running_.steer(context, decision, request.data.rebalance);
    const std::chrono::duration<double> took = now(self) - began;
    const RoutingPlan& plan = decision.plan;
    if (decision.origin == RouteOrigin::computed || decision.origin == RouteOrigin::adopted)
      tell_news(plan);
    StageResult routed = routes_chosen(decision);
    running_.plan_expiry(routed, now(self));
    routed.report.gets = reads;
    if (!plan.routed() || decision.deferred) return request.answer(std::move(routed));
    if (DumpWriter::is_wanted(options()))
      dumps_.write(options(), routing_dumps(plan, options().routing));
    RoutesInstalled event{plan.routes->engine, std::string(to_string(decision.origin)),
                          decision.moved, 0, took.count()};
    jobs.run(context.epoch, std::make_shared<LftWriter>(plan.routes, shadow_),
             [this, routed, event, request](const LftWriter& job) mutable {
               routed.report.merge(job.report());
               event.blocks = job.report().sets;
               if (event.blocks > 0 || routed.report.gets > 0) events.publish(event);
               request.answer(routed);
               if (routed.report.failures.empty()) remember_settings();
             });
  }

  void remember_settings() {
    const std::uint64_t digest = context.configuration->routing_digest;
    if (std::exchange(stored_digest_, digest) != digest)
      cache_.store("weft-routing", format_routing_digest(digest), Readers::everyone);
  }

  /// Tells only what the last computation did not say too.
  void tell_news(const RoutingPlan& plan) {
    const std::set<std::string> known = std::exchange(told_, {});
    const auto tell = [&](auto event) {
      if (!known.contains(*told_.insert(event.text()).first)) events.publish(std::move(event));
    };
    for (const EngineRefusal& refusal : plan.refusals)
      tell(EngineRefused{refusal.engine, refusal.reason});
    if (!plan.routed()) return;
    if (const auto before = std::exchange(told_of_, plan.routes)) {
      for (std::string& change : torus_changes(*before, *plan.routes))
        events.publish(EngineRemark{plan.routes->engine, std::move(change)});
    }
    if (torus_config_of(*plan.routes) == nullptr) told_of_.reset();
    for (const std::string& note : plan.routes->notes)
      tell(EngineRemark{plan.routes->engine, note});
    for (const std::string& warning : plan.routes->warnings)
      tell(EngineRemark{plan.routes->engine, warning, Severity::warning});
  }

  void audit(const RunStage& request) {
    const auto& topology = request.data.view.subnet->topology;
    answer_after(
        request, std::make_shared<LftReader>(topology, shadow_, request.data.audited),
        [this, topology](const LftReader& job) {
          for (const NodeIndex node : job.differing() | std::views::take(TableDiffers::most_told))
            events.publish(TableDiffers{Place::of_node(*topology, node), "forwarding"});
          return StageResult{.differs = !job.differing().empty()};
        });
  }

  CacheFolder cache_;
  /// The digest of the settings under which the fabric was last routed from here.
  std::optional<std::uint64_t> stored_digest_;
  ShadowLfts shadow_;
  InstalledRoutes installed_;
  std::set<std::string> told_;
  /// The last routes, if they are those of a torus, whose changes are told.
  std::shared_ptr<const Routes> told_of_;
  DumpWriter dumps_;
  RunningJobs running_;
};

const StageActorEntry<Routing> routing_entry;

}  // namespace
}  // namespace weft
