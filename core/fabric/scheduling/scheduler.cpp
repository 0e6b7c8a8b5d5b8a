#include "core/fabric/scheduling/scheduler.hpp"

namespace weft {

Scheduler::Scheduler() : queues_{{{state_, 0}, {state_, 1}, {state_, 2}, {state_, 3}}} {
  configure({});
}

SendQueue& Scheduler::queue(std::uint32_t queue_pair, Priority priority) {
  return queues_[2 * raw(priority) + queue_pair];
}

SendQueue& Scheduler::queue_of(const MadHeader& header) {
  return queues_[header.transaction_id / SendQueue::slot_count % queues_.size()];
}

void Scheduler::configure(const SchedulerSettings& settings) {
  state_.settings = settings;
  const std::uint32_t smps = settings.max_wire_smps == 0
                                 ? widest_smp_window
                                 : std::min(settings.max_wire_smps, widest_smp_window);
  queue(0, Priority::normal).set_limits(smps, settings.max_wire_smps_per_node);
  queue(1, Priority::normal).set_limits(widest_general_window, settings.max_wire_smps_per_node);
  // An agent that a repair needs then has at most one poll to finish first.
  queue(0, Priority::polling).set_limits(std::min(smps, polling_smp_window), 1);
  queue(1, Priority::polling).set_limits(widest_general_window, 1);
}

void Scheduler::set_epoch(Epoch epoch, Instant lease_end) {
  state_.epoch = epoch;
  state_.lease_end = lease_end;
}

void Scheduler::submit(Submitter submitter, Epoch epoch, const MadRequest& request,
                       Priority priority) {
  queue(queue_pair_of(request.header().management_class), priority)
      .submit(submitter, epoch, request);
}

bool Scheduler::holds_polls_back(Instant now) const {
  return now < sweeping_until_ && (now - sweeping_since_) / poll_turn % 2 == 0;
}

std::optional<Transmission> Scheduler::next(Instant now) {
  if (!smps().is_idle()) {
    if (now >= sweeping_until_) sweeping_since_ = now;
    sweeping_until_ = now + poll_delay;
  }
  for (const std::uint32_t queue_pair : {0U, 1U}) {
    SendQueue& normal = queue(queue_pair, Priority::normal);
    if (auto due = normal.next_retry(now)) return due;
    if (auto due = normal.next_request(now)) return due;
  }
  for (const std::uint32_t queue_pair : {0U, 1U}) {
    SendQueue& polling = queue(queue_pair, Priority::polling);
    if (auto due = polling.next_retry(now)) return due;
    if (!queue(queue_pair, Priority::normal).is_idle()) continue;
    if (queue_pair == 1 && holds_polls_back(now)) continue;
    if (auto due = polling.next_request(now)) return due;
  }
  return std::nullopt;
}

bool Scheduler::on_response(std::span<const std::uint8_t> response, Instant now) {
  return queue_of(decode<MadHeader>(response)).on_response(response, now);
}

void Scheduler::expire(Instant now) {
  for (SendQueue& each : queues_) each.expire(now);
}

std::size_t Scheduler::in_flight() const {
  std::size_t sum = 0;
  for (const SendQueue& each : queues_) sum += each.in_flight();
  return sum;
}

std::uint16_t Scheduler::awaited(std::uint32_t queue_pair, Instant now) const {
  std::uint16_t sum = 0;
  for (const Priority priority : {Priority::normal, Priority::polling}) {
    const SendQueue& each = queues_[2 * raw(priority) + queue_pair];
    if (each.is_flowing(now)) sum += each.in_flight();
  }
  return sum;
}

RequestCounters Scheduler::smp_counters() const {
  const RequestCounters& normal = smps().counters();
  const RequestCounters& polling = queues_[2 * raw(Priority::polling)].counters();
  return {normal.sent + polling.sent, normal.retries + polling.retries,
          normal.failures + polling.failures};
}

}  // namespace weft
