#include "actors/sa_responder.hpp"

#include "actors/job_runner.hpp"
#include "actors/journal_gate.hpp"
#include "actors/sa_state_store.hpp"
#include "config/configuration.hpp"
#include "core/services/sa/refusal_limiter.hpp"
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
  /// What comes from the scheduler costs one slice of work.
  static constexpr bool is_brief = true;

  SaResponder(Handle::pointer self, const Services& services, MulticastActor multicast)
      : self_(self),
        events_(services.hub, name),
        scheduler_(services.scheduler),
        multicast_(std::move(multicast)),
        jobs_(Handle(self), scheduler_),
        store_(services.storage, events_),
        gate_(self, scheduler_, services.replicator) {}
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
        [this](const GroupUpdate& update) { absorb(update); },
        [this](const SmpResults& results) { jobs_.absorb(results); },
        [this](Tick tick) {
          pending_[tick.which] = false;
          if (sa_) work();
        },
    };
  }

 private:
  void follow(Announcement news) {
    const Announcement before = std::exchange(announced_, std::move(news));
    if (sa_ ? announced_.epoch != epoch_ : announced_.knows_another_master()) stand_by();
    if (!sa_) return;
    sa_->set_managers(announced_.managers);
    // A view from before this actor's start says nothing of the state that it has now.
    if (announced_.published != before.published) publish(*announced_.published);
  }

  void publish(const PublishView& publication) {
    complete_ = publication.registered;
    if (publication.view.get() == sa_->view()) return;
    events_.set_generation(publication.context.generation);
    sa_->publish(publication.view, publication.context.configuration->options.sa, now(self_));
    written_aliases_.reset();
    work();
  }

  /// Clients now register with another SM, so what is known of them goes stale.
  void stand_by() {
    epoch_ = not_master;
    jobs_.cancel_all();
    sa_.reset();
    if (!std::exchange(file_is_void_, true)) store_.store({});
  }

  void begin(Epoch epoch, const SaState& state) {
    epoch_ = epoch;
    jobs_.cancel_all();
    shadow_aliases_.forget_all();
    gate_.begin(epoch);
    groups_busy_ = file_is_void_ = false;
    complete_ = state.complete;
    sa_.emplace().restore(state, now(self_));
    sa_->set_managers(announced_.managers);
  }

  void absorb(const GroupUpdate& update) {
    if (update.epoch != announced_.epoch) return;
    if (update.start) begin(update.epoch, *update.start);
    if (!sa_) return;
    if (update.is_answer) groups_busy_ = false;
    sa_->absorb(std::move(*update.results));
    // Before anything is confirmed, the file must stop claiming to be complete.
    if (update.start && complete_) store_.store(sa_->state(now(self_)));
    work();
  }

  void work() {
    const Instant time = now(self_);
    sa_->work(time);
    if (auto batch = groups_busy_ ? std::nullopt : sa_->take_group_work(time)) {
      groups_busy_ = true;
      self_->send(multicast_, ServeGroups{epoch_, std::make_shared<GroupWork>(std::move(*batch))});
    }
    deliver(sa_->take_output(), time);
    write_aliases();
    store_.keep_up(*sa_, time);

    const auto due = sa_->next_due(time);
    if (due && *due <= time) {
      if (!std::exchange(pending_[more_work], true)) self_->send(Handle(self_), Tick{more_work});
    } else if (due || store_.is_behind(sa_->revision()) || overload_.busy + overload_.dropped > 0) {
      if (!std::exchange(pending_[timer], true))
        self_->delayed_send(Handle(self_), timer_period, Tick{timer});
    }
  }

  void deliver(SaOutput output, Instant time) {
    gate_.pass(sa_->take_edits(), std::move(output.replies));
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
  /// Whether the multicast actor has a batch.
  bool groups_busy_ = false;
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

SaActor spawn_sa_responder(const Services& services, const MulticastActor& multicast) {
  SaActor sa = spawn_actor<SaResponder>(services.system, services, multicast);
  // Sent from here, so that it arrives before any sweep's request.
  caf::anon_send(multicast, AttachSa{sa});
  return sa;
}

}  // namespace weft
