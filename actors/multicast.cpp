#include "actors/multicast.hpp"

#include "actors/dump_writer.hpp"
#include "actors/job_runner.hpp"
#include "actors/sa_state_store.hpp"
#include "config/configuration.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/services/multicast/multicast_manager.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/multicast.hpp"

namespace weft {
namespace {

/// Joins and leaves within this time, or during a write, share the next write.
constexpr std::chrono::milliseconds gathering_time{10};
constexpr std::chrono::seconds retry_time{1};
constexpr unsigned most_retries = 3;

bool follows_another_sm(const Topology& topology) {
  const Lid own = topology.port(topology.sm_port()).info.lid.value();
  return std::ranges::any_of(topology.port_indices(), [&](PortIndex port) {
    const PortInfo& info = topology.port(port).info;
    return topology.is_end_port(port) && info.state == PortState::active &&
           info.master_sm_lid.value() != no_lid && info.master_sm_lid.value() != own;
  });
}

class Multicast {
 public:
  using Handle = MulticastActor;
  static constexpr const char* name = "multicast";

  Multicast(Handle::pointer self, HubActor hub, SchedulerActor scheduler,
            std::shared_ptr<Storage> storage)
      : self_(self),
        events_(std::move(hub), name),
        jobs_(Handle(self), std::move(scheduler)),
        storage_(std::move(storage)),
        dumps_(storage_) {}

  /// See `Pong`.
  std::uint64_t progress() const { return progress_; }

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& results) {
          ++progress_;
          jobs_.absorb(results);
        },
        [this](const RunStage& order) { program(order); },
        [this](AttachSa& attach) { sa_ = std::move(attach.sa); },
        [this](const ServeGroups& batch) {
          if (!manager_ || batch.epoch != epoch_) return;
          if (tell_sa({.is_answer = true}, std::move(*batch.work))) write_after(gathering_time);
        },
        [this](const Announcement& news) {
          if (news.knows_another_master()) may_load_ = false;
          if (news.epoch == epoch_) return;
          abandon_writes();
          manager_.reset();
        },
        [this](Tick tick) {
          if (tick.which == timer_ && manager_) write();
        },
    };
  }

 private:
  void program(const RunStage& order) {
    ++progress_;
    configuration_ = order.context.configuration;
    const Options& options = configuration_->options;
    events_.set_generation(order.context.generation);
    abandon_writes();
    GroupUpdate update;
    if (!manager_ || order.context.epoch != epoch_) {
      epoch_ = order.context.epoch;
      update.start = starting_state(order);
      manager_.emplace(update.start->groups, update.start->imported);
      needs_reregistration_ = !update.start->complete;
    }
    const Diagnostics found =
        manager_->set_view(std::make_shared<const SubnetView>(order.data.view), order.data.proof,
                           options.sa, options.routing.allow_credit_loops);
    if (std::exchange(last_found_, found.to_string()) != found.to_string()) publish(found);
    tell_sa(std::move(update), {});
    sweep_ = order;
    write();
  }

  std::shared_ptr<const SaState> starting_state(const RunStage& order) {
    const SweepContext& context = order.context;
    const FileOptions& files = context.configuration->options.files;
    const bool may_load = std::exchange(may_load_, false);
    if (context.takeover && context.takeover->sa) return context.takeover->sa;
    SaState state = may_load ? SaStateStore(storage_, events_).load(files.sa_db_file) : SaState{};
    if (!order.data.sa_state_lost && follows_another_sm(*order.data.topology))
      state.complete = false;
    return std::make_shared<const SaState>(std::move(state));
  }

  void publish(const Diagnostics& diagnostics) const {
    for (const Diagnostic& each : diagnostics.all()) events_.publish(FileDiagnostic{each});
  }

  /// Serves the work, and returns whether any group has changed.
  bool tell_sa(GroupUpdate update, GroupWork work) {
    update.epoch = epoch_;
    update.results = std::make_shared<GroupResults>(manager_->serve(std::move(work)));
    const bool changed = !update.results->changes.empty();
    for (const auto& [mgid, group] : update.results->changes) {
      if (group) {
        events_.publish(GroupChanged{mgid, group->mlid, group->members.size()});
      } else {
        events_.publish(GroupDeleted{mgid});
      }
    }
    if (sa_) self_->send(sa_, std::move(update));
    return changed;
  }

  void write_after(Duration delay) {
    if (!jobs_.is_idle()) {
      changed_meanwhile_ = true;
    } else if (!write_time_ || now(self_) + delay < *write_time_) {
      write_time_ = now(self_) + delay;
      self_->delayed_send(Handle(self_), delay, Tick{++timer_});
    }
  }

  void write() {
    write_time_.reset();
    const auto job = manager_->program();
    publish_shortfalls();
    if (const Options& options = configuration_->options; DumpWriter::is_wanted(options))
      dumps_.write(options, {multicast_dump(manager_->tables().entries())});
    if (job) {
      jobs_.run(epoch_, job, [this](const JobSequence& done) { written(done.report()); });
    } else {
      answer_sweep({});
    }
  }

  void written(const JobReport& report) {
    events_.publish(MulticastTablesWritten{report.sets});
    failures_ = report.failures.empty() ? 0 : failures_ + 1;
    if (failures_ == most_retries + 1) {
      const Topology& topology = manager_->view().topology();
      for (const SmpFailure& failure : report.failures) {
        events_.publish(MulticastTableNotWritten{
            Place::of_node(topology, topology.port(failure.port).node), failure.cause});
      }
    }
    answer_sweep(report);
    if (std::exchange(changed_meanwhile_, false)) write_after(gathering_time);
    if (failures_ > 0 && failures_ <= most_retries) write_after(retry_time);
  }

  /// Their blocks stay due.
  void abandon_writes() {
    jobs_.cancel_all();
    ++timer_;
    write_time_.reset();
    changed_meanwhile_ = false;
    answer_sweep({});
  }

  void answer_sweep(const JobReport& report) {
    const auto order = std::exchange(sweep_, std::nullopt);
    if (!order) return;
    // Only the first answer of an epoch says whether hosts must register again.
    order->answer({report, [lost = needs_reregistration_](SweepData& data) {
                     if (!data.sa_state_lost) data.sa_state_lost = lost ? data.view.generation : 0;
                   }});
  }

  /// The backbones of one SL fall short alike, and do so again in every sweep.
  void publish_shortfalls() {
    const SwitchGraph& graph = *manager_->view().routes->graph;
    for (const auto& [sl, unreached] : manager_->take_shortfalls()) {
      if (!shortfalls_told_.emplace(sl, unreached.size()).second) continue;
      if (unreached.empty()) {
        events_.publish(MulticastTreeUnproven{sl});
      } else {
        events_.publish(MulticastTreeIncomplete{
            sl, unreached.size(),
            Place::of_node(graph.topology(), graph.node_index(unreached[0]))});
      }
    }
    if (manager_->trees_are_whole()) shortfalls_told_.clear();
  }

  Handle::pointer self_;
  Publisher events_;
  JobRunner jobs_;
  std::shared_ptr<Storage> storage_;
  DumpWriter dumps_;
  GroupListener sa_;
  std::shared_ptr<const Configuration> configuration_;

  Epoch epoch_ = not_master;
  std::optional<MulticastManager> manager_;
  /// The stored state holds only until another SM, or this one, has been master.
  bool may_load_ = true;
  bool needs_reregistration_ = true;

  std::optional<RunStage> sweep_;
  std::uint64_t progress_ = 0;
  std::optional<Instant> write_time_;
  std::uint64_t timer_ = 0;
  bool changed_meanwhile_ = false;
  /// The writes in a row in which a switch failed.
  unsigned failures_ = 0;
  std::string last_found_;
  std::set<std::pair<Sl, std::size_t>> shortfalls_told_;
};

}  // namespace

MulticastActor spawn_multicast(const Services& services) {
  return spawn_actor<Multicast>(services.system, services.hub, services.scheduler,
                                services.storage);
}

}  // namespace weft
