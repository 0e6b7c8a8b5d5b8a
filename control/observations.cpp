#include "control/observations.hpp"

#include "messages/events/cluster.hpp"
#include "messages/events/daemon.hpp"
#include "messages/events/health.hpp"
#include "messages/events/sweep.hpp"

namespace weft::control {

void Observations::take(std::span<const Event> events) {
  const std::scoped_lock lock(mutex_);
  for (const Event& event : events) take(event);
}

void Observations::take(const Event& event) {
  ++totals_.events[{event.kind.topic, event.kind.name}];
  if (const auto* stage = event.as<StageEnded>()) {
    Work& work = totals_.stages[stage->stage];
    work = {work.runs + 1, work.seconds + stage->seconds, work.smps + stage->smps};
  } else if (const auto* stuck = event.as<ActorStuck>()) {
    totals_.stalls[stuck->actor] = {event.time, stuck->stage};
  } else if (const auto* reload = event.as<Reloaded>()) {
    totals_.is_last_reload_refused = !reload->accepted;
    if (!reload->accepted) ++totals_.refused_reloads;
  } else if (const auto* certificate = event.as<CertificateRead>()) {
    totals_.certificate_expiry[certificate->key] = certificate->expires;
  } else if (const auto* poll = event.as<PollEnded>()) {
    totals_.unread_ports = poll->unread;
  } else if (const auto* up = event.as<SubnetUp>()) {
    totals_.last_up = {event.time, up->seconds, up->smps};
  }
}

Observations::Totals Observations::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

}  // namespace weft::control
