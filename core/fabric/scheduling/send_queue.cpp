#include "core/fabric/scheduling/send_queue.hpp"

#include <numeric>
#include <utility>

#include "core/fabric/mad/port_info.hpp"

namespace weft {
namespace {

/// How long after a request's own timeout the watchdog steps in.
constexpr std::chrono::milliseconds watchdog_grace{100};
/// With no prompt answer for this long, the buffers on the way are taken to be empty.
constexpr std::chrono::milliseconds draining_time{20};
/// One request may be unlucky on a lossy path. After two in a row, the node is taken for dead.
constexpr std::uint32_t failures_of_a_dead_node = 2;

bool is_smp_header(const MadHeader& header) { return queue_pair_of(header.management_class) == 0; }

bool answers(const MadHeader& response, const MadHeader& request) {
  if (!is_smp_header(request)) return true;
  const std::uint32_t difference = response.modifier ^ request.modifier;
  return response.method == Method::get_response && (difference & ~extended_speeds_modifier) == 0;
}

std::uint64_t m_key_in(const MadBytes& mad) {
  return decode<Big<std::uint64_t>>(std::span(mad).subspan(offsetof(SmpPacket, m_key)));
}

void put_number(MadBytes& mad, std::size_t offset, std::uint64_t number) {
  encode(Big<std::uint64_t>(number), std::span(mad).subspan(offset));
}

}  // namespace

SendQueue::SendQueue(SchedulingState& state, std::uint32_t number)
    : state_(state), number_(number), free_slots_(slot_count) {
  std::iota(free_slots_.rbegin(), free_slots_.rend(), 0);
}

void SendQueue::set_limits(std::uint32_t total, std::uint32_t per_node) {
  window_.set_limit(std::min(total, slot_count));
  per_node_ = std::max(per_node, 1U);
}

void SendQueue::submit(Submitter submitter, Epoch epoch, const MadRequest& request) {
  if (free_entries_.empty()) {
    free_entries_.push_back(entries_.size());
    entries_.emplace_back();
  }
  const std::uint32_t entry = free_entries_.back();
  free_entries_.pop_back();
  entries_[entry] = {request, submitter, epoch};

  NodeRow& row = nodes_[request.node];
  row.node = request.node;
  (row.first == none ? row.first : entries_[row.last].next) = entry;
  row.last = entry;
  // A row that has just become long does not wait for its turn.
  const bool was_long = is_long(row);
  ++row.waiting;
  if (row.in_turn && !was_long && is_long(row)) {
    turns_.erase(std::ranges::find(turns_, &row));
    row.in_turn = false;
  }
  settle(row);
}

std::optional<Transmission> SendQueue::next_retry(Instant now) {
  const auto must_wait = [&] {
    return freed_places_ == 0 && is_flowing(now) && in_flight() > due_retries_.size();
  };
  while (!due_retries_.empty() && !must_wait()) {
    Slot& slot = slots_[due_retries_.front()];
    due_retries_.pop_front();
    if (!std::exchange(slot.retry_is_due, false)) continue;
    if (freed_places_ > 0) --freed_places_;
    if (!is_forbidden(entries_[slot.entry], now)) return launch(slot, now);
    // An earlier try may have been applied.
    land(slot, SmpOutcome::timed_out);
  }
  freed_places_ = 0;
  return std::nullopt;
}

std::optional<Transmission> SendQueue::next_request(Instant now) {
  while (!turns_.empty() && !window_is_full()) {
    NodeRow& row = *turns_.front();
    turns_.pop_front();
    row.in_turn = false;
    if (!turns_.empty()) prefetch(turns_.front()->first);
    while (row.first != none && is_forbidden(entries_[row.first], now))
      complete(pop(row), SmpOutcome::dropped);
    Slot* const slot = may_send(row) ? &take_slot(row) : nullptr;
    settle(row);
    if (slot != nullptr) return launch(*slot, now);
  }
  return std::nullopt;
}

/// By its turn, a request has long left the cache. The send before it has time to fetch it.
void SendQueue::prefetch(std::uint32_t entry) const {
  constexpr std::size_t cache_line = 64;
  if (entry == none) return;
  const auto bytes = std::as_bytes(std::span(&entries_[entry], 1));
  for (std::size_t at = 0; at < bytes.size(); at += cache_line) __builtin_prefetch(&bytes[at]);
}

bool SendQueue::window_is_full() const {
  // While a loss is being made good, new requests would only overflow the same buffer.
  return in_flight() >= (second_tries_ > 0 ? window_.size() / 2 : window_.size());
}

bool SendQueue::may_send(const NodeRow& row) const {
  if (row.first == none || row.exclusive) return false;
  // A node that has just missed an answer may be overloaded or dead: it gets one slot only.
  const bool alone = entries_[row.first].request.slow || row.has_missed;
  return row.in_flight < (alone ? 1 : per_node_);
}

bool SendQueue::is_long(const NodeRow& row) const {
  const std::size_t requests = entries_.size() - free_entries_.size();
  return row.waiting > 4 * per_node_ && row.waiting * window_.size() > requests * per_node_;
}

bool SendQueue::is_forbidden(const Entry& entry, Instant now) const {
  const MadHeader header = entry.request.header();
  if (header.method != Method::set) return false;
  if (is_smp_header(header) && header.attribute == raw(SmpAttribute::sm_info)) return false;
  return entry.epoch != state_.epoch || state_.epoch == not_master || now >= state_.lease_end;
}

SendQueue::Slot& SendQueue::take_slot(NodeRow& row) {
  const std::uint32_t index = free_slots_.back();
  Slot& slot =
      slots_[index] = {.row = &row, .entry = pop(row), .sample = window_.take(in_flight())};
  free_slots_.pop_back();
  MadRequest& request = entries_[slot.entry].request;
  const auto id = static_cast<std::uint32_t>(
      ((counters_.sent + 1) * most_queues + number_) * slot_count + index);
  put_number(request.mad, offsetof(MadHeader, transaction_id), id);
  ++row.in_flight;
  row.exclusive = request.slow;
  return slot;
}

Transmission SendQueue::launch(Slot& slot, Instant now) {
  MadRequest& request = entries_[slot.entry].request;
  const SchedulerSettings& settings = state_.settings;
  const Duration timeout =
      request.slow ? settings.long_transaction_timeout : settings.transaction_timeout;
  const std::uint32_t queue_pair = queue_pair_of(request.header().management_class);
  if (queue_pair == 0) {
    put_number(request.mad, offsetof(SmpPacket, m_key),
               state_.keys.key_for(request.port_guid, slot.tries));
  }
  ++counters_.sent;
  if (slot.tries == 2) --second_tries_;
  if (slot.tries++ > 0) ++counters_.retries;
  if (slot.tries == 2) ++second_tries_;
  slot.late = now + timeout / 2;
  slot.overdue = now + timeout + watchdog_grace;
  const MadAddress to{.lid = request.lid,
                      .queue_pair = request.queue_pair == 0 ? queue_pair : request.queue_pair,
                      .qkey = request.qkey,
                      .sl = request.sl,
                      .pkey_index = request.pkey_index};
  return {to, request.mad, timeout};
}

SendQueue::Slot* SendQueue::find_slot(const MadHeader& header) {
  Slot& slot = slots_[header.transaction_id % slot_count];
  if (slot.row == nullptr) return nullptr;
  // The high half of the ID is the kernel's.
  const MadHeader sent = entries_[slot.entry].request.header();
  const bool redirects = !is_smp_header(header) && (header.status & mad_status::redirect) != 0;
  const bool matches = sent.transaction_id == (header.transaction_id & 0xffff'ffff) &&
                       sent.management_class == header.management_class &&
                       (sent.attribute == header.attribute || redirects);
  return matches ? &slot : nullptr;
}

bool SendQueue::on_response(std::span<const std::uint8_t> response, Instant now) {
  const auto header = decode<MadHeader>(response);
  Slot* const slot = find_slot(header);
  if (slot == nullptr) return false;
  MadRequest& request = entries_[slot->entry].request;
  std::uint16_t status = header.status;
  if (header.management_class == ManagementClass::directed_route) status &= ~mad_status::returning;
  if (response.size() < mad_size || !answers(header, request.header()) ||
      (status & mad_status::busy) != 0) {
    miss(*slot);
    return true;
  }
  NodeRow& row = *slot->row;
  row.has_answered = true;
  row.has_missed = false;
  row.failures = 0;
  const bool suffered = slot->tries > 1 || now > slot->late;
  window_.on_end(std::exchange(slot->sample, Window::no_sample), suffered);
  if (!suffered) flowing_until_ = now + draining_time;
  ++freed_places_;
  if (is_smp_header(header))
    state_.keys.on_answer(request.port_guid, slot->tries, m_key_in(request.mad));
  if (status == mad_status::ok && is_smp_header(header) &&
      header.attribute == raw(SmpAttribute::port_info)) {
    state_.keys.learn(request.port_guid, decode<SmpPacket>(request.mad),
                      decode<SmpPacket>(response).data);
  }
  std::copy(response.begin() + sizeof header, response.begin() + mad_size,
            request.mad.begin() + sizeof header);
  land(*slot, status == mad_status::ok ? SmpOutcome::ok : SmpOutcome::rejected, status);
  return true;
}

void SendQueue::on_timeout(const MadHeader& request) {
  if (Slot* const slot = find_slot(request)) miss(*slot);
}

void SendQueue::on_send_failure(const MadHeader& request) {
  Slot* const slot = find_slot(request);
  if (slot != nullptr && !slot->port_may_hold_it) miss(*slot);
}

void SendQueue::expire(Instant now) {
  if (in_flight() == 0) return;
  for (Slot& slot : slots_) {
    if (slot.row == nullptr || slot.overdue > now) continue;
    slot.port_may_hold_it = true;
    miss(slot);
  }
}

void SendQueue::miss(Slot& slot) {
  if (slot.retry_is_due) return;
  NodeRow& row = *slot.row;
  row.has_missed = true;
  if (slot.tries <= state_.settings.transaction_retries) {
    slot.retry_is_due = true;
    due_retries_.push_back(&slot - slots_.data());
    return;
  }
  if (row.has_answered) window_.on_end(std::exchange(slot.sample, Window::no_sample), true);
  ++row.failures;
  if (const MadRequest& request = entries_[slot.entry].request; is_smp_header(request.header()))
    state_.keys.on_silence(request.port_guid, slot.tries);
  land(slot, SmpOutcome::timed_out);
}

void SendQueue::land(Slot& slot, SmpOutcome outcome, std::uint16_t status) {
  const Slot landed = std::exchange(slot, {});
  free_slots_.push_back(&slot - slots_.data());
  if (landed.tries == 2) --second_tries_;
  window_.withdraw(landed.sample);
  complete(landed.entry, outcome, status);
  NodeRow& row = *landed.row;
  --row.in_flight;
  row.exclusive = false;
  while (row.failures >= failures_of_a_dead_node && row.first != none)
    complete(pop(row), SmpOutcome::dropped);
  settle(row);
}

std::uint32_t SendQueue::pop(NodeRow& row) {
  --row.waiting;
  return std::exchange(row.first, entries_[row.first].next);
}

void SendQueue::complete(std::uint32_t entry, SmpOutcome outcome, std::uint16_t status) {
  const Entry& ended = entries_[entry];
  state_.completions.push_back(
      {ended.submitter, {ended.request.tag, outcome, status, ended.request.mad}});
  if (outcome != SmpOutcome::ok) ++counters_.failures;
  free_entries_.push_back(entry);
}

void SendQueue::settle(NodeRow& row) {
  if (row.in_turn) return;
  if (may_send(row)) {
    row.in_turn = true;
    is_long(row) ? turns_.push_front(&row) : turns_.push_back(&row);
  } else if (row.first == none && row.in_flight == 0) {
    nodes_.erase(Guid{row.node});
  }
}

}  // namespace weft
