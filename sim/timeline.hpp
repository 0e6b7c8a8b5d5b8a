#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/base/time.hpp"

namespace weft::sim {

/// The simulator's clock and what is due on it. Time passes only when it is told to.
class Timeline {
 public:
  /// Names a planned action. Actions of one instant run in the order in which they were planned.
  using Ticket = std::pair<Instant, std::uint64_t>;

  Instant now() const { return now_; }

  Ticket after(Duration delay, std::function<void()> action) {
    const Ticket ticket{now_ + delay, ++planned_};
    actions_.emplace(ticket, std::move(action));
    return ticket;
  }
  /// Does nothing if the action has run, or for an empty ticket.
  void cancel(const Ticket& ticket) { actions_.erase(ticket); }

  /// When the next action is due.
  std::optional<Instant> next() const {
    if (actions_.empty()) return std::nullopt;
    return actions_.begin()->first.first;
  }

  /// Runs all that is due until `time`, each action at its own instant. True if anything ran.
  bool advance_to(Instant time) {
    bool ran = false;
    while (!actions_.empty() && *next() <= time) {
      const auto due = actions_.extract(actions_.begin());
      now_ = due.key().first;
      due.mapped()();
      ran = true;
    }
    now_ = std::max(now_, time);
    return ran;
  }

 private:
  Instant now_;
  std::uint64_t planned_ = 0;
  std::map<Ticket, std::function<void()>> actions_;
};

}  // namespace weft::sim
