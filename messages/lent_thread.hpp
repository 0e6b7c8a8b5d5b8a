#pragma once

#include <vector>

#include "messages/caf.hpp"

// This class calls what CAF does not promise to keep: `eq_impl`, `resume` and `exec_later`.
static_assert(CAF_VERSION == 1706, "Weft needs CAF 0.17.6: check LentThread against any other");

namespace weft {

/// Lets a thread that feeds actors also run them, since waking a worker for each batch of MADs
/// costs more than handling it. Only idle actors whose state class `is_brief` run here.
class LentThread final : private caf::execution_unit {
 public:
  explicit LentThread(caf::actor_system& system) : caf::execution_unit(&system) {}

  /// Sends a message, and returns when it and those that it causes among brief actors are handled
  /// or left to workers. Any but the receiver handles only the message that woke it, since the
  /// next may be anyone's. An actor may end here, so none may be the last owner of this thread.
  template <class Handle, class Message>
  void send(const Handle& receiver, Message message) {
    receiver->eq_impl(caf::make_message_id(), nullptr, this, std::move(message));
    const caf::resumable* const woken_receiver = woken_.empty() ? nullptr : woken_.front();
    while (!woken_.empty()) {
      caf::resumable* const actor = woken_.back();
      woken_.pop_back();
      const bool is_receiver = actor == woken_receiver;
      if (actor->resume(this, is_receiver ? receivers_turn : 1) == caf::resumable::resume_later) {
        system().scheduler().enqueue(actor);
      } else {
        intrusive_ptr_release(actor);
      }
    }
  }

 private:
  /// A batch of replies, and the word that its requests were taken. An actor with more to do goes
  /// on in a worker, so under load the actors run side by side.
  static constexpr std::size_t receivers_turn = 2;

  void exec_later(caf::resumable* actor) override { woken_.push_back(actor); }

  /// Each with a reference, which CAF has added.
  std::vector<caf::resumable*> woken_;
};

}  // namespace weft
