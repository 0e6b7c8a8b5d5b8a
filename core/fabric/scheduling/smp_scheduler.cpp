#include "core/fabric/scheduling/smp_scheduler.hpp"

#include <numeric>

#include "core/fabric/mad/port_info.hpp"

namespace weft {
namespace {

/// How long after a request's own timeout the watchdog steps in.
constexpr std::chrono::milliseconds watchdog_grace{100};

bool answers(const MadHeader& response, const Smp& request) {
  const std::uint32_t difference = response.modifier ^ request.modifier;
  return response.method == Method::get_response && response.attribute == raw(request.attribute) &&
         (difference & ~extended_speeds_modifier) == 0;
}

}  // namespace

SmpScheduler::SmpScheduler() : free_slots_(widest_window) {
  std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
  configure({});
}

void SmpScheduler::configure(const SchedulerSettings& settings) {
  settings_ = settings;
  settings_.max_wire_smps_per_node = std::max(settings.max_wire_smps_per_node, 1U);
  const std::uint32_t limit = settings.max_wire_smps;
  window_.set_limit(limit == 0 ? widest_window : std::min(limit, widest_window));
}

void SmpScheduler::submit(Owner owner, Epoch epoch, const SmpRequest& request) {
  if (free_entries_.empty()) {
    free_entries_.push_back(entries_.size());
    entries_.emplace_back();
  }
  const std::uint32_t entry = free_entries_.back();
  free_entries_.pop_back();
  entries_[entry] = {.request = request, .owner = owner, .epoch = epoch, .serial = submitted_++};

  NodeQueue& queue = queues_[request.node];
  queue.node = request.node;
  (queue.first == none ? queue.first : entries_[queue.last].next) = entry;
  queue.last = entry;
  settle(queue);
}

std::optional<SmpScheduler::Transmission> SmpScheduler::next(Instant now) {
  while (!window_is_full() && !turns_.empty()) {
    NodeQueue& queue = *turns_.front();
    turns_.pop_front();
    queue.in_turn = false;
    if (!turns_.empty()) prefetch(turns_.front()->first);
    while (queue.first != none && is_stale(entries_[queue.first]))
      complete(pop(queue), SmpOutcome::dropped);
    std::optional<Transmission> transmission;
    if (may_send(queue)) transmission = launch(queue, pop(queue), now);
    settle(queue);
    if (transmission) return transmission;
  }
  return std::nullopt;
}

/// By its turn, a request has long left the cache. The send before it has time to fetch it.
void SmpScheduler::prefetch(std::uint32_t entry) const {
  constexpr std::size_t cache_line = 64;
  if (entry == none) return;
  const auto bytes = std::as_bytes(std::span(&entries_[entry], 1));
  for (std::size_t at = 0; at < bytes.size(); at += cache_line) __builtin_prefetch(&bytes[at]);
}

bool SmpScheduler::may_send(const NodeQueue& queue) const {
  if (queue.first == none || queue.exclusive) return false;
  // A node that has just missed an answer may be overloaded or dead: it gets one slot only.
  const bool alone = entries_[queue.first].request.slow || queue.misses > 0;
  return queue.in_flight < (alone ? 1 : settings_.max_wire_smps_per_node);
}

bool SmpScheduler::is_stale(const Entry& entry) const {
  const Smp& smp = entry.request.smp;
  return smp.method == Method::set && smp.attribute != SmpAttribute::sm_info &&
         (entry.epoch != epoch_ || epoch_ == not_master);
}

SmpScheduler::Transmission SmpScheduler::launch(NodeQueue& queue, std::uint32_t entry,
                                                Instant now) {
  const SmpRequest& request = entries_[entry].request;
  const std::uint32_t attempt = entries_[entry].attempts++;
  const Duration timeout =
      request.slow ? settings_.long_transaction_timeout : settings_.transaction_timeout;
  if (attempt == 0) entries_[entry].sample = window_.take(in_flight());
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  // Each attempt has an ID of its own, since the kernel refuses one that is still in flight.
  const Slot& slot = slots_[index] = {
      .queue = &queue,
      .entry = entry,
      .transaction_id = static_cast<std::uint32_t>(++counters_.sent * widest_window + index),
      .m_key = keys_.key_for(request.port_guid, attempt),
      .late = now + timeout / 2,
      .overdue = now + timeout + watchdog_grace};
  ++queue.in_flight;
  queue.exclusive = request.slow;
  if (attempt > 0) ++counters_.retries;
  return {directed_packet(request.smp, request.route, slot.transaction_id, slot.m_key), timeout};
}

SmpScheduler::Slot* SmpScheduler::find_slot(std::uint64_t transaction_id) {
  Slot& slot = slots_[transaction_id % widest_window];
  const bool matches =
      slot.queue != nullptr && slot.transaction_id == static_cast<std::uint32_t>(transaction_id);
  return matches ? &slot : nullptr;
}

SmpScheduler::Slot SmpScheduler::land(Slot& slot) {
  --slot.queue->in_flight;
  slot.queue->exclusive = false;
  free_slots_.push_back(&slot - slots_.data());
  return std::exchange(slot, {});
}

void SmpScheduler::on_response(const SmpPacket& response, Instant now) {
  Slot* const slot = find_slot(response.header.transaction_id);
  if (slot == nullptr) return;
  Entry& entry = entries_[slot->entry];
  SmpRequest& request = entry.request;
  const std::uint16_t status = response.header.status & ~mad_status::returning;
  if (!answers(response.header, request.smp) || (status & mad_status::busy) != 0) {
    miss(*slot);
    return;
  }
  const Slot landed = land(*slot);
  landed.queue->misses = 0;
  landed.queue->has_answered = true;
  window_.on_end(std::exchange(entry.sample, Window::no_sample),
                 entry.attempts > 1 || now > landed.late);
  if (status == mad_status::ok) keys_.learn(request, landed.m_key, response.data);
  request.smp.data = response.data;
  complete(landed.entry, status == mad_status::ok ? SmpOutcome::ok : SmpOutcome::rejected, status);
  settle(*landed.queue);
}

void SmpScheduler::on_timeout(std::uint64_t transaction_id) {
  if (Slot* const slot = find_slot(transaction_id)) miss(*slot);
}

void SmpScheduler::expire(Instant now) {
  for (Slot& slot : slots_) {
    if (slot.queue != nullptr && slot.overdue <= now) miss(slot);
  }
}

void SmpScheduler::miss(Slot& slot) {
  const Slot landed = land(slot);
  NodeQueue& queue = *landed.queue;
  const std::uint32_t allowed_attempts = settings_.transaction_retries + 1;
  if (entries_[landed.entry].attempts < allowed_attempts) {
    put_back(queue, landed.entry);
  } else {
    if (queue.has_answered)
      window_.on_end(std::exchange(entries_[landed.entry].sample, Window::no_sample), true);
    complete(landed.entry, SmpOutcome::timed_out);
  }
  // One request may be unlucky on a lossy path. After two in a row, the node is taken for dead.
  if (++queue.misses >= 2 * allowed_attempts) {
    while (queue.first != none) complete(pop(queue), SmpOutcome::dropped);
  }
  settle(queue);
}

std::uint32_t SmpScheduler::pop(NodeQueue& queue) {
  return std::exchange(queue.first, entries_[queue.first].next);
}

void SmpScheduler::put_back(NodeQueue& queue, std::uint32_t entry) {
  const auto is_older = [&](std::uint32_t other) {
    return static_cast<std::int32_t>(entries_[other].serial - entries_[entry].serial) < 0;
  };
  std::uint32_t* place = &queue.first;
  while (*place != none && is_older(*place)) place = &entries_[*place].next;
  if (*place == none) queue.last = entry;
  entries_[entry].next = std::exchange(*place, entry);
}

void SmpScheduler::complete(std::uint32_t entry, SmpOutcome outcome, std::uint16_t status) {
  const Entry& ended = entries_[entry];
  completions_.push_back({ended.owner, {ended.request.tag, outcome, status, ended.request.smp}});
  if (outcome != SmpOutcome::ok) ++counters_.failures;
  window_.withdraw(ended.sample);
  free_entries_.push_back(entry);
}

void SmpScheduler::settle(NodeQueue& queue) {
  if (queue.in_turn) return;
  if (may_send(queue)) {
    queue.in_turn = true;
    turns_.push_back(&queue);
  } else if (queue.first == none && queue.in_flight == 0) {
    queues_.erase(Guid{queue.node});
  }
}

}  // namespace weft
