#include "actors/journal_gate.hpp"

#include "core/cluster/replication/sa_records.hpp"
#include "messages/events/daemon.hpp"

namespace weft {
namespace {

bool is_about_registrations(const MadPacket& reply) {
  using enum SaAttribute;
  const auto attribute = static_cast<SaAttribute>(reply.header().attribute.value());
  return attribute == mc_member || attribute == service || attribute == inform_info ||
         attribute == guid_info;
}

}  // namespace

void JournalGate::begin(Epoch epoch) {
  next_ = {epoch, no_sa_records()};
  waiting_.clear();
}

void JournalGate::pass(const SaEdits& edits, std::vector<MadPacket> replies) {
  if (!replicator_) return send(std::move(replies));
  add_sa_records(edits, now(self_), next_.changes);
  const auto held = std::ranges::stable_partition(replies, std::not_fn(is_about_registrations));
  std::ranges::move(held, std::back_inserter(waiting_));
  replies.erase(held.begin(), held.end());
  send(std::move(replies));
  flush();
}

/// A repeated request changes nothing, and still must not overtake the journal of the first.
void JournalGate::flush() {
  if (is_busy_ || (next_.changes.empty() && waiting_.empty())) return;
  is_busy_ = true;
  self_->request(replicator_, longest_request, std::exchange(next_, {next_.epoch}))
      .then(
          [this, replies = std::exchange(waiting_, {})](Journaled journaled) mutable {
            is_busy_ = false;
            if (journaled.holds) send(std::move(replies));
            flush();
          },
          // Its replies are dropped, and clients ask again.
          [this](const caf::error& error) {
            is_busy_ = false;
            events_.publish(RequestFailed{"sa", self_->system().render(error)});
            flush();
          });
}

void JournalGate::send(std::vector<MadPacket> replies) {
  if (!replies.empty()) self_->send(scheduler_, SendMads{std::move(replies)});
}

}  // namespace weft
