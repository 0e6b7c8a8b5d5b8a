#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "core/fabric/scheduling/epoch.hpp"
#include "core/fabric/scheduling/mad_job.hpp"
#include "core/fabric/scheduling/window.hpp"

namespace weft {

/// Tells the submitters of requests apart.
using Submitter = std::uint64_t;

/// A request that has ended.
struct Completion {
  Submitter submitter;
  MadResult result;
};

/// A MAD to be sent now. Its bytes last until the next request is submitted.
struct Transmission {
  MadAddress to;
  std::span<const std::uint8_t> mad;
  Duration timeout;
};

/// What the queues of one port have in common.
struct SchedulingState {
  SchedulerSettings settings;
  KeyRing keys;
  /// Sets are sent only if they are of this epoch, and only before the lease ends.
  Epoch epoch = not_master;
  Instant lease_end = Instant::max();
  std::vector<Completion> completions;
};

/// The requests of one queue pair and priority: a row for each node, served in order; turns across
/// nodes; a total and a per-node window; retries; and a watchdog for silent losses in the
/// transport.
class SendQueue {
 public:
  /// The low bits of a transaction ID name the slot, and the next bits the queue.
  static constexpr std::uint32_t slot_count = 128;
  static constexpr std::uint32_t most_queues = 4;

  SendQueue(SchedulingState& state, std::uint32_t number);

  /// The most requests in flight, in all and to one node.
  void set_limits(std::uint32_t total, std::uint32_t per_node);
  void submit(Submitter submitter, Epoch epoch, const MadRequest& request);
  /// The next retry. The port drops an answer while no try waits for it, so these go first.
  std::optional<Transmission> next_retry(Instant now);
  /// The next first try, while the windows allow one.
  std::optional<Transmission> next_request(Instant now);

  /// These three are described in `Scheduler`.
  bool on_response(std::span<const std::uint8_t> response, Instant now);
  void on_timeout(const MadHeader& request);
  void on_send_failure(const MadHeader& request);
  /// Treats requests that are long overdue as timed out.
  void expire(Instant now);

  bool is_idle() const { return nodes_.empty(); }
  std::size_t in_flight() const { return slot_count - free_slots_.size(); }
  /// Whether prompt answers keep coming.
  bool is_flowing(Instant now) const { return now < flowing_until_; }
  bool window_is_full() const;
  std::uint32_t window() const { return window_.size(); }
  const RequestCounters& counters() const { return counters_; }

 private:
  static constexpr std::uint32_t none = ~0U;

  /// A request, linked into its node's row while it waits.
  struct Entry {
    MadRequest request;
    Submitter submitter = 0;
    Epoch epoch = not_master;
    std::uint32_t next = none;
  };

  struct NodeRow {
    Guid node{};
    std::uint32_t first = none;
    std::uint32_t last = none;
    std::uint32_t waiting = 0;
    std::uint32_t in_flight = 0;
    /// Since the node last answered: whether a try was missed, and the requests given up.
    bool has_missed = false;
    std::uint32_t failures = 0;
    bool has_answered = false;
    /// A slow request is in flight. It travels alone, so that no retry can reorder it.
    bool exclusive = false;
    bool in_turn = false;
  };

  /// A request in flight. All its tries have one transaction ID, so an answer to any of them
  /// counts.
  struct Slot {
    NodeRow* row = nullptr;
    std::uint32_t entry = none;
    std::uint32_t tries = 0;
    Window::Sample sample = Window::no_sample;
    bool retry_is_due = false;
    /// The watchdog has stepped in, so the port may still hold a try, and refuse another.
    bool port_may_hold_it = false;
    Instant late;
    Instant overdue;
  };

  void prefetch(std::uint32_t entry) const;
  bool may_send(const NodeRow& row) const;
  /// Whether a row would be left to finish alone, if it only had its turn among the others.
  bool is_long(const NodeRow& row) const;
  bool is_forbidden(const Entry& entry, Instant now) const;
  Slot& take_slot(NodeRow& row);
  Transmission launch(Slot& slot, Instant now);
  Slot* find_slot(const MadHeader& header);
  void miss(Slot& slot);
  void land(Slot& slot, SmpOutcome outcome, std::uint16_t status = 0);
  std::uint32_t pop(NodeRow& row);
  void complete(std::uint32_t entry, SmpOutcome outcome, std::uint16_t status = 0);
  /// Gives a row a turn if it can send, and deletes it if it has nothing left to do.
  void settle(NodeRow& row);

  SchedulingState& state_;
  std::uint32_t number_;
  Window window_;
  std::uint32_t per_node_ = 1;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> free_entries_;
  std::unordered_map<Guid, NodeRow> nodes_;
  std::deque<NodeRow*> turns_;
  std::array<Slot, slot_count> slots_;
  std::vector<std::uint32_t> free_slots_;
  std::deque<std::uint32_t> due_retries_;
  /// While prompt answers keep coming, a buffer on the way may be full. A retry then waits for the
  /// next answer, and takes the place that this has freed.
  Instant flowing_until_ = Instant::min();
  std::size_t freed_places_ = 0;
  /// The requests in flight that are on their second try.
  std::uint32_t second_tries_ = 0;
  RequestCounters counters_;
};

}  // namespace weft
