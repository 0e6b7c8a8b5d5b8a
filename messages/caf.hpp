#pragma once

// With lent_thread.hpp and worker_threads.hpp, the one place that knows how CAF 0.17 spells things.

#include <caf/all.hpp>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/time.hpp"
#include "messages/trace.hpp"

namespace weft {

/// In a protocol: the actor takes this message and does not answer.
template <class Message>
using Takes = caf::reacts_to<Message>;

/// In a protocol: the actor answers `Request` with `Reply`.
template <class Request, class Reply>
using Answers = typename caf::replies_to<Request>::template with<Reply>;

/// An answer that is given later.
template <class Reply>
using Promise = caf::typed_response_promise<Reply>;

/// The deadline of a request that takes no longer on a large fabric. It lies beyond the time in
/// which the supervisor finds an actor stuck, so that the cause is told first.
inline constexpr std::chrono::seconds longest_request{30};

/// The supervisor's question to any actor, whatever its protocol.
struct Ping {};

struct Pong {
  /// For an actor with a `progress()`, a count that grows while it works on a stage.
  std::uint64_t progress = 0;
  /// The errors of its requests that had no handler, since the last ping.
  std::vector<std::string> errors;
};

/// An actor that is stuck cannot be ended. It is cut off instead, in case it ever goes on.
struct Isolation {
  /// Nothing that the actor sends arrives any more.
  std::atomic<bool> is_isolated = false;
  /// That of the actor that this thread is running.
  static inline thread_local const Isolation* running = nullptr;
};

inline void isolate(const caf::actor& actor) {
  dynamic_cast<Isolation&>(*caf::actor_cast<caf::abstract_actor*>(actor)).is_isolated = true;
}

/// The time on an actor's clock, which is virtual in tests.
inline Instant now(caf::local_actor* self) { return self->clock().now(); }

/// Runs a plain state class as an actor. The class names its protocol as `Handle` and itself as
/// `name`, is constructed from the actor's pointer and `Args`, and has `make_behavior()`.
/// It declares `is_brief` if it never waits while handling what a `LentThread` may bring it.
template <class State, class... Args>
class ActorFromState final : public State::Handle::base, public Isolation {
 public:
  ActorFromState(caf::actor_config& config, std::tuple<Args...> arguments)
      : State::Handle::base(config), arguments_(std::move(arguments)) {}

  typename State::Handle::behavior_type make_behavior() override {
    this->set_exception_handler([](std::exception_ptr& thrown) { return describe(thrown); });
    this->set_error_handler([this](caf::error& error) {
      // The supervisor tells of an actor that has died.
      if (error != caf::sec::request_receiver_down && errors_.size() < most_errors)
        errors_.push_back(this->system().render(error));
    });
    this->set_default_handler(
        [this](caf::scheduled_actor* self, caf::message_view& view) -> caf::result<caf::message> {
          if (!view.content().match_elements<Ping>()) return caf::print_and_drop(self, view);
          Pong pong{.errors = std::exchange(errors_, {})};
          if constexpr (requires { state_->progress(); }) pong.progress = state_->progress();
          return caf::make_message(std::move(pong));
        });
    std::apply([this](Args&... each) { state_.emplace(this, std::move(each)...); }, arguments_);
    return state_->make_behavior();
  }

  /// Dropping the state breaks cycles of handles, and releases what the actor owns.
  void on_exit() override {
    state_.reset();
    is_isolated = false;
  }
  const char* name() const override { return State::name; }

  using State::Handle::base::enqueue;
  void enqueue(caf::mailbox_element_ptr element, caf::execution_unit* unit) override {
    if (Isolation::running != nullptr && Isolation::running->is_isolated) return;
    const MessageObserver observer = message_observer.load(std::memory_order_relaxed);
    if (observer != nullptr && !element->content().empty())
      observer(running_actor, State::name, element->content().type(0).second);
    // Without a unit, an idle actor goes to the queue that the workers share.
    constexpr bool is_brief = requires { requires State::is_brief; };
    State::Handle::base::enqueue(std::move(element), is_brief ? unit : nullptr);
  }

  caf::resumable::resume_result resume(caf::execution_unit* unit, std::size_t most) override {
    running_actor = State::name;
    const Isolation* const outer = std::exchange(Isolation::running, this);
    const auto result = State::Handle::base::resume(unit, most);
    Isolation::running = outer;
    running_actor = nullptr;
    return result;
  }

 private:
  static constexpr std::size_t most_errors = 4;

  /// CAF's own handler loses the exception's text.
  static caf::error describe(const std::exception_ptr& thrown) {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& error) {
      return make_error(caf::sec::runtime_error, std::string(error.what()));
    }
  }

  std::tuple<Args...> arguments_;
  std::optional<State> state_;
  std::vector<std::string> errors_;
};

/// Starts an actor from its state class.
template <class State, class... Args>
typename State::Handle spawn_actor(caf::actor_system& system, Args... arguments) {
  return system.spawn<ActorFromState<State, Args...>>(std::tuple<Args...>(std::move(arguments)...));
}

}  // namespace weft

/// Registers a message that stays inside the process, and so needs no serialization.
#define WEFT_LOCAL_MESSAGE(Name)      \
  namespace weft {                    \
  struct Name;                        \
  }                                   \
  CAF_ADD_TYPE_ID(weft, (weft::Name)) \
  CAF_ALLOW_UNSAFE_MESSAGE_TYPE(weft::Name)
