#include "actors/event_hub.hpp"

#include <deque>
#include <map>

#include "messages/events/daemon.hpp"

namespace weft {
namespace {

class EventHub {
 public:
  using Handle = HubActor;
  static constexpr const char* name = "hub";

  explicit EventHub(Handle::pointer self) : self_(self) {}

  Handle::behavior_type make_behavior() {
    self_->set_down_handler([this](const caf::down_msg& down) { drop(down.source.id()); });
    return {
        [this](Event& event) { publish(event); },
        [this](Subscribe& terms) {
          self_->monitor(terms.subscriber);
          const auto id = terms.subscriber.id();
          subscriptions_[id].terms = std::move(terms);
        },
        [this](Tick tick) {
          if (const auto found = subscriptions_.find(tick.which); found != subscriptions_.end()) {
            found->second.has_alarm = false;
            hasten(found->first, found->second);
          }
        },
        [this](Flush) {
          for (auto& [id, subscription] : subscriptions_) hasten(id, subscription);
          auto promise = self_->make_response_promise<Promise<Done>>();
          flushes_.push_back(promise);
          answer_flushes();
          return promise;
        },
    };
  }

 private:
  struct Subscription {
    Subscribe terms;
    std::deque<Event> queue;
    std::uint64_t lost = 0;
    bool busy = false;
    /// The queue is to go as soon as the subscriber is free. If not, there is an alarm for it.
    bool is_due = false;
    bool has_alarm = false;
  };

  void publish(Event& event) {
    event.sequence = ++last_sequence_;
    for (auto& [id, subscription] : subscriptions_) {
      if (event.kind.severity < subscription.terms.least) continue;
      subscription.queue.push_back(event);
      if (subscription.queue.size() > subscription.terms.capacity) {
        subscription.queue.pop_front();
        ++subscription.lost;
      }
      const Subscribe& terms = subscription.terms;
      if (event.kind.severity >= Severity::info || terms.patience == Duration{} ||
          2 * subscription.queue.size() >= terms.capacity) {
        hasten(id, subscription);
      } else if (!std::exchange(subscription.has_alarm, true)) {
        self_->delayed_send(Handle(self_), terms.patience, Tick{id});
      }
    }
  }

  void hasten(caf::actor_id id, Subscription& subscription) {
    subscription.is_due = !subscription.queue.empty();
    deliver(id, subscription);
  }

  void deliver(caf::actor_id id, Subscription& subscription) {
    if (subscription.busy || !std::exchange(subscription.is_due, false)) return;
    subscription.busy = true;
    EventBatch batch{{subscription.queue.begin(), subscription.queue.end()},
                     std::exchange(subscription.lost, 0)};
    subscription.queue.clear();
    offer(id, std::move(batch));
  }

  /// A subscriber that misses the deadline, such as a log on a hung disk, is asked again with no
  /// events, so that they pile up only in its bounded queue.
  void offer(caf::actor_id id, EventBatch batch) {
    const auto found = subscriptions_.find(id);
    if (found == subscriptions_.end()) return;
    const bool is_first = !batch.events.empty();
    self_->request(found->second.terms.subscriber, longest_request, std::move(batch))
        .then([this, id](Done) { on_taken(id); },
              [this, id, is_first](const caf::error& error) {
                if (error != caf::sec::request_timeout) return drop(id);
                if (is_first) {
                  Publisher(Handle(self_), name)
                      .publish(RequestFailed{name, "the log or the tap takes no events"});
                }
                offer(id, {});
              });
  }

  void on_taken(caf::actor_id id) {
    if (const auto found = subscriptions_.find(id); found != subscriptions_.end()) {
      found->second.busy = false;
      deliver(id, found->second);
    }
    answer_flushes();
  }

  void drop(caf::actor_id id) {
    subscriptions_.erase(id);
    answer_flushes();
  }

  void answer_flushes() {
    if (std::ranges::any_of(subscriptions_, [](const auto& each) { return each.second.busy; }))
      return;
    for (auto& promise : std::exchange(flushes_, {})) promise.deliver(Done{});
  }

  Handle::pointer self_;
  std::map<caf::actor_id, Subscription> subscriptions_;
  std::vector<Promise<Done>> flushes_;
  std::uint64_t last_sequence_ = 0;
};

}  // namespace

HubActor spawn_event_hub(caf::actor_system& system) { return spawn_actor<EventHub>(system); }

}  // namespace weft
