#include "actors/sa_responder.hpp"

#include "actors/job_runner.hpp"
#include "actors/journal_gate.hpp"
#include "actors/sa_state_store.hpp"
#include "config/configuration.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/services/multicast/multicast_router.hpp"
#include "core/services/sa/refusal_limiter.hpp"
#include "core/stages/links/reregistration.hpp"
#include "core/sweep/repartition.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/multicast.hpp"
#include "messages/events/sa.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

/// Leases, repeated Reports and the state file are seen to at this pace.
constexpr Duration timer_period = 100ms;
constexpr Duration overload_period = 1s;

enum Reason : std::uint8_t { more_work, timer };

class SaResponder {
 public:
  using Handle = SaActor;
  static constexpr const char* name = "sa";
  /// What comes from the scheduler costs one slice of work. Anything longer waits for a `Tick`.
  static constexpr bool is_brief = true;

  SaResponder(Handle::pointer self, const Services& services)
      : self_(self),
        events_(services.hub, name),
        scheduler_(services.scheduler),
        jobs_(Handle(self), scheduler_),
        store_(services.storage, events_),
        gate_(self, scheduler_, services.replicator, events_) {}
  SaResponder(const SaResponder&) = delete;
  SaResponder& operator=(const SaResponder&) = delete;

  /// Nothing can be registered after this, so the state is complete unless hosts still owe theirs.
  ~SaResponder() {
    if (!sa_) return;
    SaState state = sa_->state(now(self_));
    state.complete = complete_;
    store_.store(std::move(state));
  }

  Handle::behavior_type make_behavior() {
    return {
        [this](const IncomingMads& mads) {
          if (!sa_) return Done{};
          overload_.dropped += mads.dropped;
          for (const MadPacket& packet : mads.packets) sa_->admit(packet, mads.arrival);
          work();
          return Done{};
        },
        [this](const Traps& traps) {
          if (!sa_) return;
          for (const Trap& trap : traps.traps) sa_->forward(trap.notice);
          work();
        },
        [this](Announcement& news) { follow(std::move(news)); },
        [this](TakeSaSnapshot request) {
          if (!sa_) return SaSnapshot{};
          if (request.unless_revision == sa_->revision())
            return SaSnapshot{nullptr, sa_->revision()};
          return SaSnapshot{std::make_shared<const SaState>(sa_->state(now(self_))),
                            sa_->revision()};
        },
        [this](AttachMulticast& attach) { multicast_ = std::move(attach.multicast); },
        [this](const RunStage& order) {
          order.answer(order.stage == "groups" ? fit_groups(order) : expect_partitions(order));
        },
        [this](const SmpResults& results) { jobs_.absorb(results); },
        [this](Tick tick) {
          pending_[tick.which] = false;
          if (!sa_) return;
          sa_->serve_groups(now(self_));
          work();
          store_.keep_up(*sa_, now(self_));
        },
    };
  }

 private:
  void follow(Announcement news) {
    const Announcement before = std::exchange(announced_, std::move(news));
    if (sa_ && announced_.epoch != epoch_ && announced_.is_in_doubt) {
      before_pause_ = sa_->state(now(self_));
      before_pause_->complete = complete_;
    }
    if (announced_.role == SmState::standby) before_pause_.reset();
    if (sa_ ? announced_.epoch != epoch_ : announced_.knows_another_master()) stand_by();
    if (!sa_) return;
    sa_->set_managers(announced_.managers);
    // A view from before this actor's start says nothing of the state that it has now.
    if (announced_.published != before.published) publish(*announced_.published);
  }

  void publish(const PublishView& publication) {
    complete_ = publication.registered && publication.context.generation >= state_lost_;
    if (publication.view.get() == sa_->view()) return;
    events_.set_generation(publication.context.generation);
    sa_->publish(publication.view, publication.context.configuration->options.sa, now(self_));
    written_aliases_.reset();
    work();
  }

  /// Clients now register with another SM, so what is known of them goes stale.
  void stand_by() {
    epoch_ = not_master;
    may_load_ = false;
    jobs_.cancel_all();
    sa_.reset();
    if (!std::exchange(file_is_void_, true)) store_.store({});
  }

  StageResult expect_partitions(const RunStage& order) {
    const SubnetView* view = sa_ ? sa_->view() : nullptr;
    if (view != nullptr && &view->pkeys->config() != &order.data.view.pkeys->config())
      sa_->expect_partitions(now(self_));
    return {};
  }

  StageResult fit_groups(const RunStage& order) {
    const SweepContext& context = order.context;
    if (context.epoch != announced_.epoch) return {.failed = true};
    events_.set_generation(context.generation);
    const bool begins = !sa_;
    if (begins) begin(order);
    const GroupReview review = sa_->prepare(std::make_shared<const SubnetView>(order.data.view),
                                            context.configuration->options.sa);
    const std::string found = review.diagnostics.to_string();
    if (std::exchange(last_found_, found) != found) {
      for (const Diagnostic& each : review.diagnostics.all()) events_.publish(FileDiagnostic{each});
    }
    for (const Gid mgid : review.redefined) events_.publish(GroupRedefined{mgid});
    // Before anything is confirmed, the file must stop claiming to be complete.
    if (begins && complete_) store_.store(sa_->state(now(self_)));
    const auto rejoining = ports_to_rejoin(review.redefined, order.data.view);
    if (!rejoining || (begins && !complete_)) {
      state_lost_ = context.generation;
      complete_ = false;
    }
    work();
    tell_multicast({.all = sa_->groups()});
    return {.output = [lost = state_lost_, rejoining](SweepData& data) {
      data.sa_state_lost = lost;
      if (rejoining) data.rejoining = *rejoining;
    }};
  }

  void begin(const RunStage& order) {
    const auto state = starting_state(order);
    epoch_ = order.context.epoch;
    shadow_aliases_.forget_all();
    gate_.begin(epoch_);
    file_is_void_ = false;
    complete_ = state->complete;
    state_lost_ = 0;
    sa_.emplace().restore(*state, now(self_));
    sa_->set_managers(announced_.managers);
  }

  std::shared_ptr<const SaState> starting_state(const RunStage& order) {
    const SweepContext& context = order.context;
    const bool may_load = std::exchange(may_load_, false);
    SaState state = std::exchange(before_pause_, std::nullopt).value_or(SaState{});
    if (context.takeover && context.takeover->sa) return context.takeover->sa;
    if (may_load) state = store_.load(context.configuration->options.files.sa_db_file);
    if (follows_another_sm(*order.data.topology)) state.complete = false;
    return std::make_shared<const SaState>(std::move(state));
  }

  void work() {
    const Instant time = now(self_);
    sa_->work(time);
    ask_for_mfts(time);
    deliver(sa_->take_output(), time);
    write_aliases();

    const auto due = sa_->next_due(time);
    if (due && *due <= time) {
      if (!std::exchange(pending_[more_work], true)) self_->send(Handle(self_), Tick{more_work});
    } else if (due || store_.is_behind(sa_->revision()) || overload_.busy + overload_.dropped > 0) {
      if (!std::exchange(pending_[timer], true))
        self_->delayed_send(Handle(self_), timer_period, Tick{timer});
    }
  }

  void tell_multicast(GroupNews news) {
    self_->send(multicast_,
                GroupUpdate{epoch_, std::make_shared<const GroupNews>(std::move(news))});
  }

  /// One query at a time bounds the size of the answers.
  void ask_for_mfts(Instant time) {
    auto query = awaits_mfts_ ? std::nullopt : sa_->take_mft_query(time);
    if (!query) return;
    awaits_mfts_ = true;
    const auto request = std::make_shared<const SaRequest>(std::move(*query));
    const auto on_answer = [this, request, epoch = epoch_](const MftAnswer& given) {
      awaits_mfts_ = false;
      if (!sa_) return;
      if (given.answer && epoch == epoch_) sa_->send(*request, std::move(*given.answer));
      work();
    };
    self_->request(multicast_, longest_request, QueryMfts{request})
        .then(on_answer, [this, on_answer](const caf::error& error) {
          events_.publish(RequestFailed{name, self_->system().render(error)});
          on_answer({});
        });
  }

  void deliver(SaOutput output, Instant time) {
    SaEdits edits = sa_->take_edits();
    gate_.pass(edits, std::move(output.replies));
    if (!edits.groups.empty()) tell_multicast({std::move(edits.groups)});
    if (!output.reports.empty())
      self_->send(scheduler_, SendMads{std::move(output.reports), Reporter::port_timeout});
    for (SaRefusal& refusal : output.refusals) {
      if (const auto left_out = limiter_.pass(refusal, time)) {
        events_.publish(SaRequestRefused{place_of(refusal.requester), to_string(refusal.method),
                                         to_string(refusal.attribute), refusal.status,
                                         std::move(refusal.reason), *left_out, refusal.severity});
      }
    }
    for (const Guid port : output.silent_subscribers)
      events_.publish(SubscriberSilent{place_of(port)});
    overload_.busy += output.busy;
    overload_.dropped += output.stale;
    if (output.busy > 0) overload_.sender = place_of(output.last_busy);
    if (overload_.busy + overload_.dropped > 0 && time >= next_overload_) {
      events_.publish(std::exchange(overload_, {}));
      next_overload_ = time + overload_period;
    }
  }

  Place place_of(Guid guid) const {
    const PortIndex port = sa_->view()->topology().find_end_port(guid);
    return port == no_port ? Place{guid} : Place::of_port(sa_->view()->topology(), port);
  }

  void write_aliases() {
    if (sa_->view() == nullptr || !jobs_.is_idle() || written_aliases_ == sa_->aliases().revision())
      return;
    written_aliases_ = sa_->aliases().revision();
    const auto job = sa_->aliases().job(*sa_->view(), shadow_aliases_);
    if (!job) return;
    jobs_.run(epoch_, job, [this, topology = sa_->view()->subnet->topology](const NodeJob& done) {
      std::set<Guid> failing;
      for (const SmpFailure& failure : done.report().failures) {
        const Guid port = *failing.insert(topology->port(failure.port).guid).first;
        if (!failing_ports_.contains(port))
          events_.publish(
              AliasesNotWritten{Place::of_port(*topology, failure.port), failure.cause});
      }
      failing_ports_ = std::move(failing);
      write_aliases();
    });
  }

  Handle::pointer self_;
  Publisher events_;
  SchedulerActor scheduler_;
  MulticastActor multicast_;
  JobRunner jobs_;
  SaStateStore store_;
  JournalGate gate_;

  /// There is one only while the SM is master.
  std::optional<Administrator> sa_;
  Epoch epoch_ = not_master;
  Announcement announced_;
  /// No host has yet to be told to register again.
  bool complete_ = false;
  bool file_is_void_ = false;
  /// The stored state holds only until another SM, or this one, has been master.
  bool may_load_ = true;
  /// What it had when its lease ran out. That still holds if no other SM has taken over.
  std::optional<SaState> before_pause_;
  /// See `SweepData::sa_state_lost`.
  Generation state_lost_ = 0;
  /// What was last wrong with the declared groups.
  std::string last_found_;
  bool awaits_mfts_ = false;
  /// By `Reason`: whether a tick is on its way.
  std::array<bool, 2> pending_{};

  ShadowTable shadow_aliases_;
  std::optional<std::uint64_t> written_aliases_;
  std::set<Guid> failing_ports_;

  RefusalLimiter limiter_;
  SaOverloaded overload_;
  Instant next_overload_;
};

}  // namespace

SaActor spawn_sa_responder(const Services& services) {
  return spawn_actor<SaResponder>(services.system, services);
}

}  // namespace weft
