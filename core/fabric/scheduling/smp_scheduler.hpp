#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/scheduling/key_ring.hpp"
#include "core/fabric/scheduling/settings.hpp"
#include "core/fabric/scheduling/smp_job.hpp"
#include "core/fabric/scheduling/window.hpp"

namespace weft {

/// Counts the spells as master. Work carries the epoch in which it began.
using Epoch = std::uint32_t;
/// The epoch of an SM that is not master: it may read, and set nothing but SMInfo.
inline constexpr Epoch not_master = 0;

/// The policy for sending SMPs: a queue per node, served in order; turns across nodes; a total and
/// a per-node window; retries; and a watchdog for transports that lose a request without a word.
class SmpScheduler {
 public:
  /// More SMPs in flight than this overflow the buffers of ports and simulators.
  static constexpr std::uint32_t widest_window = 256;

  /// Tells the submitters of requests apart.
  using Owner = std::uint64_t;

  struct Transmission {
    SmpPacket packet;
    Duration timeout;
  };

  struct Completion {
    Owner owner;
    SmpResult result;
  };

  struct Counters {
    std::uint64_t sent = 0;
    std::uint64_t retries = 0;
    std::uint64_t failures = 0;
  };

  SmpScheduler();

  void configure(const SchedulerSettings& settings);
  KeyRing& keys() { return keys_; }
  /// Sets from any other epoch are dropped from now on.
  void set_epoch(Epoch epoch) { epoch_ = epoch; }

  void submit(Owner owner, Epoch epoch, const SmpRequest& request);
  /// The next SMP to send, while the windows allow one.
  std::optional<Transmission> next(Instant now);

  /// Takes an answer. One that matches nothing in flight is ignored.
  void on_response(const SmpPacket& response, Instant now);
  /// The transport gave up on a request, or could not send it.
  void on_timeout(std::uint64_t transaction_id);
  /// The watchdog: treats requests that are long overdue as timed out.
  void expire(Instant now);

  /// The requests that have ended since this list was last cleared.
  std::vector<Completion>& completions() { return completions_; }
  std::size_t in_flight() const { return widest_window - free_slots_.size(); }
  bool window_is_full() const { return in_flight() >= window_.size(); }
  std::uint32_t window() const { return window_.size(); }
  const Counters& counters() const { return counters_; }

 private:
  static constexpr std::uint32_t none = ~0U;

  /// A request, linked into its node's queue while it waits.
  struct Entry {
    SmpRequest request;
    Owner owner = 0;
    Epoch epoch = not_master;
    std::uint32_t attempts = 0;
    std::uint32_t serial = 0;
    std::uint32_t next = none;
    Window::Sample sample = Window::no_sample;
  };

  struct NodeQueue {
    Guid node{};
    std::uint32_t first = none;
    std::uint32_t last = none;
    std::uint32_t in_flight = 0;
    /// Attempts that went unanswered since the node last answered.
    std::uint32_t misses = 0;
    bool has_answered = false;
    /// A slow request is in flight. It travels alone, so that no retry can reorder it.
    bool exclusive = false;
    bool in_turn = false;
  };

  /// A request in flight. The low bits of its transaction ID are the slot's index.
  struct Slot {
    NodeQueue* queue = nullptr;
    std::uint32_t entry = none;
    std::uint32_t transaction_id = 0;
    std::uint64_t m_key = 0;
    Instant late;
    Instant overdue;
  };

  void prefetch(std::uint32_t entry) const;
  bool may_send(const NodeQueue& queue) const;
  bool is_stale(const Entry& entry) const;
  Transmission launch(NodeQueue& queue, std::uint32_t entry, Instant now);
  Slot* find_slot(std::uint64_t transaction_id);
  Slot land(Slot& slot);
  void miss(Slot& slot);
  std::uint32_t pop(NodeQueue& queue);
  void put_back(NodeQueue& queue, std::uint32_t entry);
  void complete(std::uint32_t entry, SmpOutcome outcome, std::uint16_t status = 0);
  /// Gives a queue a turn if it can send, and deletes it if it has nothing left to do.
  void settle(NodeQueue& queue);

  SchedulerSettings settings_;
  Window window_;
  Epoch epoch_ = not_master;
  KeyRing keys_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> free_entries_;
  std::unordered_map<Guid, NodeQueue> queues_;
  std::deque<NodeQueue*> turns_;
  std::array<Slot, widest_window> slots_;
  std::vector<std::uint32_t> free_slots_;
  std::uint32_t submitted_ = 0;
  std::vector<Completion> completions_;
  Counters counters_;
};

}  // namespace weft
