#include "actors/mad_scheduler.hpp"

#include <map>

#include "config/configuration.hpp"
#include "core/fabric/scheduling/scheduler.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/port.hpp"
#include "messages/events/traces.hpp"
#include "messages/inspection.hpp"
#include "messages/lent_thread.hpp"

namespace weft {
namespace {

constexpr std::chrono::milliseconds tick_period{50};
/// Results travel in batches of this size while the window stays full.
constexpr std::size_t result_batch = 512;
/// The requests that may wait for a busy listener. On overflow the newest is dropped.
constexpr std::size_t most_waiting = 65'536;
/// A listener only queues a batch, so one that takes longer is stuck.
constexpr std::chrono::seconds listener_deadline{10};

class MadScheduler {
 public:
  using Handle = SchedulerActor;
  static constexpr const char* name = "scheduler";
  static constexpr bool is_brief = true;

  MadScheduler(Handle::pointer self, HubActor hub, std::shared_ptr<MadPort> port,
               const std::shared_ptr<const Configuration>& configuration, const PortKeys& keys)
      : self_(self), events_(std::move(hub), name), port_(std::move(port)) {
    policy_.keys().set_history(KeyHistory(MKey::of(configuration->options.ports)));
    policy_.keys().remember(keys);
    configure(configuration->options);
  }

  Handle::behavior_type make_behavior() {
    const auto thread = std::make_shared<LentThread>(self_->system());
    port_->start(
        [self = Handle(self_), port = port_.get(), thread](std::vector<ReceivedMad> received) {
          PortInput input{std::make_shared<std::vector<ReceivedMad>>(std::move(received))};
          if (port->lends_its_thread()) return thread->send(self, std::move(input));
          caf::anon_send(self, std::move(input));
        });
    port_->set_is_sm(true);
    return {
        [this](const SubmitSmps& batch) { submit(batch); },
        [this](const SendMads& mads) {
          const Instant time = now(self_);
          for (const MadPacket& packet : mads.packets) {
            sa_timer_.on_sent(packet, time);
            send(packet, mads.timeout);
          }
        },
        [this](Listeners& listeners) {
          connect(sa_, std::move(listeners.sa));
          connect(sm_info_, std::move(listeners.sm_info));
          trap_listeners_ = std::move(listeners.traps);
        },
        [this](SetEpoch change) { policy_.set_epoch(change.epoch, change.lease_end); },
        [this](const Reconfigure& change) { configure(change.configuration->options); },
        [this](const KeysKnown& keys) { policy_.keys().set_history(keys.history); },
        [this](const PortInput& input) { receive(*input.received); },
        [this](InspectScheduler) {
          return SchedulerState{policy_.smp_counters(), sa_timer_.requests(),
                                sa_timer_.histogram()};
        },
        [this](TapMads& tap) { tap_ = std::move(tap.sink); },
        [this](Tick) {
          tick_pending_ = false;
          policy_.expire(now(self_));
          pass_traps_on();
          transmit();
          hand_results_back();
          tell_misses();
        },
    };
  }

 private:
  /// A job that has requests with us.
  struct Client {
    SmpClient actor;
    SmpResults batch;
    bool takes_mads = false;
    bool polls = false;
    std::size_t outstanding = 0;
  };

  /// The MADs on their way to one listener.
  struct Inbox {
    const char* name;
    MadListener listener;
    IncomingMads waiting;
    bool busy = false;
  };

  void configure(const Options& options) {
    policy_.configure(options.scheduler);
    policy_.keys().set_lookup(options.ports.m_key_lookup || options.ports.m_key_per_port);
  }

  void submit(const SubmitSmps& batch) {
    const Submitter submitter = batch.client.id() << 32 | batch.job;
    Client& client = clients_
                         .try_emplace(submitter, Client{batch.client,
                                                        {batch.job},
                                                        !batch.mads.empty(),
                                                        batch.priority == Priority::polling})
                         .first->second;
    client.outstanding += batch.requests.size() + batch.mads.size();
    for (const SmpRequest& request : batch.requests)
      policy_.submit(submitter, batch.epoch, MadRequest::of(request), batch.priority);
    for (const MadRequest& request : batch.mads)
      policy_.submit(submitter, batch.epoch, request, batch.priority);
    transmit();
  }

  void transmit() {
    // The clock is read for each MAD, since the process may be stopped between any two.
    while (const auto next = policy_.next(now(self_))) {
      if (tap_) show(true, next->to, next->mad);
      if (!port_->send(next->to, next->mad, next->timeout))
        policy_.on_send_failure(decode<MadHeader>(next->mad));
    }
    const Instant time = now(self_);
    port_->expect_answers({policy_.awaited(0, time), policy_.awaited(1, time)});
    if (!policy_.smps().window_is_full() || policy_.completions().size() >= result_batch)
      hand_results_back();
    if (!tick_pending_ && (policy_.in_flight() > 0 || policy_.has_polls() || traps_.is_holding())) {
      tick_pending_ = true;
      self_->delayed_send(Handle(self_), tick_period, Tick{});
    }
  }

  void hand_results_back() {
    for (const auto& [submitter, result] : policy_.completions()) {
      Client& client = clients_.at(submitter);
      --client.outstanding;
      if (client.takes_mads) {
        client.batch.mads.push_back(result);
      } else {
        client.batch.results.push_back(result.as_smp());
      }
    }
    policy_.completions().clear();
    for (auto each = clients_.begin(); each != clients_.end();) {
      Client& client = each->second;
      // Waking a poller for each few results would cost more than the MADs themselves. One
      // that asks only a few at a time may be waiting for a silent node.
      const bool can_wait = client.polls && client.outstanding >= Scheduler::polling_smp_window &&
                            client.batch.mads.size() < client.outstanding;
      if (!can_wait && (!client.batch.results.empty() || !client.batch.mads.empty()))
        self_->send(client.actor, std::exchange(client.batch, {client.batch.job}));
      each = client.outstanding == 0 ? clients_.erase(each) : std::next(each);
    }
  }

  void tell_misses() {
    const RequestCounters before = std::exchange(told_, policy_.smps().counters());
    const SmpsMissed missed{told_.retries - before.retries, told_.failures - before.failures};
    if (missed.retries + missed.failures > 0) events_.publish(missed);
  }

  void show(bool sent, const MadAddress& address, std::span<const std::uint8_t> bytes) const {
    Event event(MadSeen{sent, address.lid, address.sl, bytes.size(), without_keys(bytes)});
    event.source = name;
    tap_(std::move(event));
  }

  void send(const MadPacket& packet, Duration timeout = {}) {
    if (tap_) show(true, packet.address, packet.bytes);
    const bool sent = port_->send(packet.address, packet.bytes, timeout);
    if (!sent && !send_failing_) events_.publish(SendFailed{packet.address.lid});
    send_failing_ = !sent;
  }

  void receive(std::vector<ReceivedMad>& received) {
    const Instant time = now(self_);
    bool any_trap = false;
    for (auto& [packet, timed_out, device_is_gone] : received) {
      if (device_is_gone) throw DeviceGone(fmt::format("the local port {}", port_->guid()));
      const MadHeader header = packet.header();
      if (tap_ && !timed_out) show(false, packet.address, packet.bytes);
      if (timed_out) {
        policy_.on_timeout(header);
        continue;
      }
      if (is_response(header.method) && policy_.on_response(packet.bytes, time)) continue;
      if (header.management_class == ManagementClass::administration) {
        sa_timer_.on_received(packet, time);
        hold(sa_, std::move(packet), time);
      } else if (queue_pair_of(header.management_class) != 0 || packet.bytes.size() < mad_size) {
        continue;
      } else if (header.attribute == raw(SmpAttribute::sm_info)) {
        // The election sends its requests past the queues, and repeats them itself.
        hold(sm_info_, std::move(packet), time);
      } else if (const auto repress =
                     traps_.accept(packet, time, policy_.keys().key_for(packet.address.lid))) {
        send(*repress);
        any_trap = true;
      }
    }
    deliver(sm_info_);
    deliver(sa_);
    if (any_trap) pass_traps_on();
    transmit();
  }

  void pass_traps_on() {
    const Traps released{traps_.release(now(self_))};
    if (released.traps.empty()) return;
    for (const TrapListener& listener : trap_listeners_) self_->send(listener, released);
  }

  static void hold(Inbox& inbox, MadPacket packet, Instant time) {
    IncomingMads& waiting = inbox.waiting;
    if (waiting.packets.empty()) waiting.arrival = time;
    if (waiting.packets.size() < most_waiting) {
      waiting.packets.push_back(std::move(packet));
    } else {
      ++waiting.dropped;
    }
  }

  void connect(Inbox& inbox, MadListener listener) {
    if (inbox.listener != listener) inbox.busy = false;
    inbox.listener = std::move(listener);
    deliver(inbox);
  }

  void deliver(Inbox& inbox) {
    if (inbox.busy || !inbox.listener || inbox.waiting.packets.empty()) return;
    inbox.busy = true;
    const auto carry_on = [this, &inbox] {
      inbox.busy = false;
      deliver(inbox);
    };
    self_->request(inbox.listener, listener_deadline, std::exchange(inbox.waiting, {}))
        .then([carry_on](Done) { carry_on(); },
              [this, &inbox, carry_on](const caf::error& error) {
                // Any other error is the listener's end, which the supervisor reports.
                if (error == caf::sec::request_timeout) events_.publish(MadsNotTaken{inbox.name});
                carry_on();
              });
  }

  Handle::pointer self_;
  Publisher events_;
  std::shared_ptr<MadPort> port_;
  Scheduler policy_;
  RequestCounters told_;
  TrapGate traps_;
  ReplyTimer sa_timer_;
  std::function<void(Event)> tap_;
  std::map<Submitter, Client> clients_;
  Inbox sa_{"sa"};
  Inbox sm_info_{"election"};
  std::vector<TrapListener> trap_listeners_;
  bool tick_pending_ = false;
  bool send_failing_ = false;
};

}  // namespace

SchedulerActor spawn_mad_scheduler(caf::actor_system& system, HubActor hub,
                                   std::shared_ptr<MadPort> port,
                                   std::shared_ptr<const Configuration> configuration,
                                   PortKeys keys) {
  return spawn_actor<MadScheduler>(system, std::move(hub), std::move(port),
                                   std::move(configuration), std::move(keys));
}

}  // namespace weft
