#include "control/observations.hpp"

#include "messages/events/daemon.hpp"
#include "messages/events/fabric.hpp"
#include "messages/events/sweep.hpp"

namespace weft::control {

void Observations::take(std::span<const Event> events) {
  const std::scoped_lock lock(mutex_);
  for (const Event& event : events) take(event);
}

void Observations::take(const Event& event) {
  ++totals_.events[{event.kind.topic, event.kind.name}];
  if (const auto* lost = event.as<LinkLost>()) {
    const auto end_of = [](const Place& place) {
      return DownLink::End{place.guid, place.description, *place.port};
    };
    forget(lost->port);
    forget(lost->peer);
    if (down_.size() >= 2 * most_down_links) return;
    const DownLink link{{end_of(lost->port), end_of(lost->peer)}, event.time};
    for (const DownLink::End& end : link.ends) down_[{end.node, end.port}] = link;
  } else if (const auto* found = event.as<LinkFound>()) {
    forget(found->port);
    forget(found->peer);
  } else if (const auto* stage = event.as<StageEnded>()) {
    Work& work = totals_.stages[stage->stage];
    work = {work.runs + 1, work.seconds + stage->seconds, work.smps + stage->smps};
  } else if (const auto* stuck = event.as<ActorStuck>()) {
    totals_.stalls[stuck->actor] = {event.time, stuck->stage};
  } else if (const auto* up = event.as<SubnetUp>()) {
    totals_.last_up = {event.time, up->seconds, up->smps};
  }
}

void Observations::forget(const Place& port) {
  const auto link = down_.extract({port.guid, *port.port});
  if (!link) return;
  for (const DownLink::End& end : link.mapped().ends) down_.erase({end.node, end.port});
}

std::vector<DownLink> Observations::down_links() const {
  const std::scoped_lock lock(mutex_);
  std::vector<DownLink> links;
  for (const auto& [end, link] : down_) {
    if (end == End{link.ends[0].node, link.ends[0].port}) links.push_back(link);
  }
  return links;
}

Observations::Totals Observations::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

}  // namespace weft::control
