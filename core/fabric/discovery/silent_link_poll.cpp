#include "core/fabric/discovery/silent_link_poll.hpp"

#include "core/fabric/discovery/far_end.hpp"
#include "core/fabric/scheduling/scheduler.hpp"

namespace weft {

SilentLinkPoll::SilentLinkPoll(const Topology& topology, ExplorationMemory& memory)
    : memory_(memory) {
  ++memory_.polls;
  for (const PortId id : memory_.strikes | std::views::keys) {
    const PortIndex exit = find_port(topology, id);
    if (exit == no_port || !memory_.is_silent(id)) continue;
    auto request = probe_across(topology, exit);
    if (!request) continue;
    const PortIndex peer = topology.port(exit).peer;
    request->port_guid = peer != no_port
                             ? topology.port(peer).guid
                             : guess_far_end(topology, exit, *memory_.neighbors, memory_.polls);
    probes_.emplace_back(id, *request);
  }
  const auto is_done = [this](const auto& probe) { return probe.first <= memory_.last_polled; };
  std::ranges::rotate(probes_, std::ranges::find_if_not(probes_, is_done));
}

void SilentLinkPoll::produce(std::vector<MadRequest>& requests, std::size_t room) {
  // A job that is cut short leaves what it has submitted in the scheduler's queue.
  const std::size_t end =
      std::min({probes_.size(), sent_ + room, ended_ + Scheduler::polling_smp_window});
  for (; sent_ < end; ++sent_) {
    memory_.last_polled = probes_[sent_].first;
    requests.emplace_back(MadRequest::of(probes_[sent_].second)).tag = sent_;
  }
}

void SilentLinkPoll::absorb(const MadResult& result) {
  ++ended_;
  const auto& [port, request] = probes_[result.tag];
  if (result.ok() || result.outcome == SmpOutcome::rejected)
    memory_.answering[port] = request.port_guid;
}

}  // namespace weft
