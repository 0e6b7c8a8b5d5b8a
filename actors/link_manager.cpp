#include "actors/replicated_file.hpp"
#include "actors/stage.hpp"
#include "core/cluster/replication/topology_records.hpp"
#include "core/stages/due_nodes.hpp"
#include "core/stages/links/lacks.hpp"
#include "core/stages/links/port_disabling.hpp"
#include "core/stages/links/port_jobs.hpp"
#include "core/stages/links/quarantine.hpp"
#include "core/stages/links/reregistration.hpp"
#include "core/sweep/stage_results.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/sweep.hpp"
#include "messages/inspection.hpp"

namespace weft {
namespace {

class LinkManager : public Stage<LinkManagerActor> {
 public:
  static constexpr const char* name = "links";

  LinkManager(Handle::pointer actor, const Services& services)
      : Stage(actor, services, name),
        drains_(services, events, "weft-drains", parse_drains, format_drains),
        history_(services, events, "weft-links", parse_link_history, format_link_history),
        storage_(services.storage) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) {
          if (request.stage == "disabling") return switch_ports(request);
          request.stage == "ports" ? configure(request) : activate(request);
        },
        [this](InspectLinks) {
          return LinksState{{*drains_, quarantine_, now(self), history_->lost}};
        },
        [this](ChangeHolds& change) {
          change_holds(std::move(change));
          return Done{};
        },
    };
  }

 private:
  void take_up(const SweepContext& next, const Topology& topology) {
    const bool new_epoch = begin(next);
    if (new_epoch) shadow_ = {};
    if (std::exchange(followed_, next.generation) != next.generation || new_epoch)
      shadow_.follow(topology);
    if (!new_epoch) return;
    shadow_.set_all_owing(false);
    to_enable_.clear();
    drains_.take_over(context);
    history_.take_over(context);
    restore_history();
  }

  void change_holds(ChangeHolds change) {
    drains_.set(context, std::move(change.drains));
    to_enable_.merge(change.enable);
    for (const PortId id : change.release) {
      const PortIndex port = last_topology_ ? find_port(*last_topology_, id) : no_port;
      if (port != no_port && joins_switches(*last_topology_, port))
        quarantine_.release(*last_topology_, port);
    }
    LinkHistory history = *history_;
    std::erase_if(history.lost, [&](const DownLink& link) {
      return std::ranges::count(change.forget, link) > 0;
    });
    history_.set(context, std::move(history));
  }

  void restore_history() {
    const LinkHistory::Date date = storage_->date();
    stored_faults_.clear();
    for (const auto& [port, flaps] : history_->flaps)
      stored_faults_[port] = {flaps.faults, now(self) - (date - std::min(flaps.last_fault, date))};
    quarantine_.restore(stored_faults_);
    if (!context.takeover || context.takeover->topology.empty()) return;
    // Whatever has ended the last master may have taken links with it.
    if (auto last = read_topology(context.takeover->topology, options().guid, context.generation))
      last_topology_ = std::make_shared<const Topology>(std::move(*last));
  }

  void store_history(const std::shared_ptr<const Topology>& topology) {
    const LinkHistory::Date date = storage_->date();
    LinkHistory history = *history_;
    history.note_losses(last_topology_.get(), *topology, date);
    last_topology_ = topology;
    if (auto faults = quarantine_.faults(); faults != stored_faults_) {
      stored_faults_ = std::move(faults);
      history.flaps.clear();
      for (const auto& [port, each] : stored_faults_)
        history.flaps[port] = {each.count, date - (now(self) - each.last)};
    }
    if (history != *history_) history_.set(context, std::move(history));
  }

  /// M_Keys can change without a reload.
  const SubnetView* settled_by(const SweepData& data) const {
    return data.port_settings == activated_with_ ? data.settled.get() : nullptr;
  }

  void configure(const RunStage& request) {
    const Topology& topology = *request.data.topology;
    take_up(request.context, topology);
    if (request.data.retries_refusals) shadow_.forget_refusals();
    Subnet subnet{request.data.topology, *request.data.lids,
                  parameters_.decide(topology, options().ports.max_op_vls),
                  options().addresses.subnet_prefix};
    drains_->apply(subnet);
    for (const auto& [port, hold, faults] : quarantine_.apply(subnet, now(self))) {
      const auto seconds = std::chrono::ceil<std::chrono::seconds>(hold).count();
      if (seconds > 0) {
        events.publish(LinkHeld{LinkEnds::of(topology, port), std::uint64_t(seconds), faults});
      } else {
        events.publish(LinkReleased{LinkEnds::of(topology, port)});
      }
    }
    store_history(request.data.topology);
    PortSettings settings = request.data.port_settings;
    settings.timeouts_can_wait = request.data.answers_early;
    answer_after(request,
                 std::make_shared<AddressJob>(std::move(subnet), settings, shadow_,
                                              settled_by(request.data)),
                 [this, drains = std::make_shared<const Drains>(*drains_)](const AddressJob& job) {
                   return with_drains(addresses_written(job, options().ports.subnet_timeout,
                                                        quarantine_.next_release()),
                                      drains);
                 });
  }

  /// Once the view is published the SA answers, so hosts may be asked to register again.
  void activate(const RunStage& request) {
    const SweepData& data = request.data;
    // A new sweep may have begun in the pause between two rounds.
    if (request.context.generation < context.generation) return;
    take_up(request.context, data.view.topology());
    const bool all_owe = *data.sa_state_lost > std::exchange(sa_state_lost_, *data.sa_state_lost);
    if (all_owe) shadow_.set_all_owing(true);
    const SubnetView* settled = all_owe || data.published ? nullptr : settled_by(data);
    if (!data.published) earlier_rounds_ = {};
    for (const PortIndex port : data.rejoining)
      shadow_[port].owes_reregistration |= !data.published;
    const auto pace = ReregistrationPace::of(data.view.topology());
    // Ports that have failed would fill every further round, so the rest are told in one.
    const std::size_t most_told = earlier_rounds_.failures.empty() ? pace.ports : SIZE_MAX;
    jobs.run(
        context.epoch,
        std::make_shared<ActivationJob>(data.view, data.port_settings, shadow_, data.unready,
                                        data.published ? most_told : 0, settled),
        [this, request, most_told, pace](const ActivationJob& job) {
          if (request.data.published && job.report().sets >= most_told && job.owes_reregistration())
            return plan_next_round(request, job, pace.pause);
          end_activation(request, job);
        });
  }

  void plan_next_round(RunStage request, const ActivationJob& job, Duration pause) {
    earlier_rounds_.merge(job.report());
    request.data.view.subnet = job.subnet();
    self->delayed_send(Handle(self), pause, std::move(request));
  }

  void end_activation(const RunStage& request, const ActivationJob& job) {
    activated_with_ = request.data.port_settings;
    tell_lacks(request.data, job.subnet());
    quarantine_.note_inactive(*job.subnet(), now(self));
    // It has the same cables, and shares more with the next one.
    last_topology_ = job.subnet()->topology;
    shadow_.follow(*last_topology_);
    parameters_.decide(*last_topology_, options().ports.max_op_vls);
    store_history(last_topology_);
    StageResult result = links_activated(job);
    result.report.gets += earlier_rounds_.gets;
    result.report.sets += earlier_rounds_.sets;
    request.answer(std::move(result));
  }

  /// Adds to the sweep's data what is out of use.
  StageResult with_drains(StageResult result, std::shared_ptr<const Drains> drains) const {
    result.output = [rest = std::move(result.output), drains = std::move(drains),
                     enables = !to_enable_.empty()](SweepData& data) {
      rest(data);
      data.drains = drains;
      data.switches_ports = enables || !drains->disabled.empty();
    };
    return result;
  }

  void switch_ports(const RunStage& request) {
    const SweepData& data = request.data;
    take_up(request.context, data.view.topology());
    answer_after(request,
                 std::make_shared<PortDisablingJob>(*data.view.subnet, *data.drains, to_enable_),
                 [this, enabled = to_enable_](const PortDisablingJob& job) {
                   for (const PortId id : enabled) to_enable_.erase(id);
                   return StageResult{job.report()};
                 });
  }

  void tell_lacks(const SweepData& data, std::shared_ptr<const Subnet> subnet) {
    SubnetView view = data.view;
    view.subnet = std::move(subnet);
    if (lacks_.empty() && data.settled &&
        find_lacks(view, options().qos, nodes_that_may_lack(*data.settled, view)).empty())
      return;
    const auto told = std::exchange(lacks_, find_lacks(view, options().qos));
    for (const std::string& lack : lacks_) {
      if (std::ranges::count(told, lack) == 0) events.publish(DevicesLack{lack});
    }
  }

  ReplicatedFile<Drains> drains_;
  ReplicatedFile<LinkHistory> history_;
  std::shared_ptr<const Storage> storage_;
  /// What `history_` was last brought up to date with.
  std::shared_ptr<const Topology> last_topology_;
  std::map<PortId, Quarantine::Faults> stored_faults_;
  ShadowPorts shadow_;
  PortParameterCache parameters_;
  PortSettings activated_with_;
  std::vector<std::string> lacks_;
  Quarantine quarantine_;
  std::set<PortId> to_enable_;
  Generation followed_ = 0;
  Generation sa_state_lost_ = 0;
  /// The finished rounds of this sweep's reregistration.
  JobReport earlier_rounds_;
};

const StageActorEntry<LinkManager> links_entry;

}  // namespace
}  // namespace weft
