#include "core/fabric/discovery/exploration.hpp"
#include "core/fabric/discovery/far_end.hpp"
#include "core/fabric/topology/difference.hpp"

namespace weft {
namespace {

bool same_device(const NodeInfo& a, const NodeInfo& b) {
  return a.type == b.type && a.port_count == b.port_count &&
         (a.type != NodeType::switch_node || a.port_guid.value() == b.port_guid.value());
}

}  // namespace

bool ExplorationJob::is_valid(const NodeInfo& info) {
  return info.type >= NodeType::adapter && info.type <= NodeType::router && info.port_count > 0 &&
         info.port_count < 255 && info.local_port <= info.port_count &&
         (info.local_port > 0 || info.type == NodeType::switch_node) &&
         info.node_guid.value() != Guid{} && info.port_guid.value() != Guid{};
}

NodeIndex ExplorationJob::add_node(const NodeInfo& info) {
  const NodeIndex node = work_.add_node(info);
  work_.node(node).since = terms_.generation;
  visits_.resize(work_.node_limit());
  confirmed_.resize(work_.ports().size());
  touched_ = true;
  return node;
}

void ExplorationJob::follow_link(PortIndex exit, bool is_new) {
  const Port& port = work_.port(exit);
  if (leaves_to_poll(exit)) return;
  const Look look = std::max(visits_[port.node].taken, terms_.scope.every_switch);
  // An adapter keeps no note of change, so its link in Init may lead anywhere by now.
  const bool unsure = exit == work_.sm_port() && port.info.state == PortState::init;
  // Each link between switches is crossed from both ends, which shows up two with one GUID. One
  // that a start finds Active has passed that check, and the SA waits for this exploration.
  const auto is_active = [this](PortIndex end) {
    return std::as_const(work_).port(end).info.state == PortState::active;
  };
  if (!previous_ && confirmed_[exit] && is_active(exit) && is_active(port.peer)) return;
  if (is_new || unsure || look == Look::heavy || port.peer == no_port || port.avoided)
    probe(Task::probe, exit);
}

bool ExplorationJob::leaves_to_poll(PortIndex exit) {
  if (!terms_.skips_silent_links || exit == no_port ||
      !memory_.is_silent(PortId::of(std::as_const(work_).port(exit))))
    return false;
  unfinished_.add_port(work_, exit);
  return true;
}

/// A host whose link is Active may well carry traffic, so it stays. No stage sends to it any more.
void ExplorationJob::note_silence(PortIndex exit) {
  Port& port = work_.port(exit);
  if (++memory_.strikes[PortId::of(port)] >= most_strikes && port.peer != no_port)
    touched_ |= !std::exchange(port.avoided, true);
}

void ExplorationJob::probe(Task task, PortIndex exit) {
  const Port& port = work_.port(exit);
  auto request = probe_across(work_, exit);
  if (!request) {
    if (port.peer == no_port) isolate(exit, "its far end is more than 63 hops from the SM");
    return;
  }
  request->tag = std::uint64_t{raw(task)} << 32 | exit;
  const auto answered = memory_.answering.extract(PortId::of(port));
  if (port.peer != no_port) {
    request->port_guid = work_.port(port.peer).guid;
    if (!port.avoided) request->node = work_.node_of(port.peer).guid();
  } else if (answered) {
    request->port_guid = answered.mapped();
  } else {
    const bool has_failed = memory_.isolated.contains(PortId::of(port));
    request->port_guid =
        guess_far_end(work_, exit, *memory_.neighbors, has_failed ? terms_.generation : 0);
  }
  waiting_.push_back(*request);
}

void ExplorationJob::on_probe(PortIndex exit, const SmpResult& result) {
  if (!result.ok()) return on_unanswered_probe(exit, result);
  memory_.strikes.erase(PortId::of(work_.port(exit)));
  touched_ |= std::exchange(work_.port(exit).avoided, false);
  const auto info = result.as<NodeInfo>();
  if (!is_valid(info) || info.local_port == 0) {
    isolate(exit, "its far end gives a NodeInfo that no device can have");
  } else if (info.node_guid.value() == work_.node_of(exit).guid() &&
             info.local_port == work_.port(exit).number) {
    isolate(exit, "it leads back to itself, or to a node with the same GUID");
  } else if (rival_of(exit, info) == no_port) {
    accept(exit, info);
  } else {
    claims_.push_back({exit, info});
  }
}

void ExplorationJob::on_unanswered_probe(PortIndex exit, const SmpResult& result) {
  if (confirmed_[exit]) return;
  Port& port = work_.port(exit);
  // A link that has stayed Active still leads to the same node, and most likely carries traffic.
  bool keep = port.peer != no_port && port.info.state == PortState::active;
  if (keep && work_.node_of(port.peer).is_switch()) {
    port.avoided = routes_are_stale_ = touched_ = true;
    keep = ++memory_.strikes[PortId::of(port)] < most_strikes;
  } else if (result.outcome != SmpOutcome::rejected) {
    note_silence(exit);
  }
  if (keep) {
    unfinished_.add_port(work_, exit);
  } else {
    isolate(exit, "its far end is unknown: " + result.describe_failure());
  }
}

/// The port behind which the node or port that `info` describes was found already, if that cannot
/// be true together with its being behind `exit`.
PortIndex ExplorationJob::rival_of(PortIndex exit, const NodeInfo& info) const {
  const NodeIndex node = work_.find_node(info.node_guid);
  const bool known = node != no_node && same_device(work_.node(node).info, info);
  const PortIndex far = known ? work_.node(node).port(info.local_port) : no_port;
  const auto other_cable = [&](PortIndex port) {
    const PortIndex peer = work_.port(port).peer;
    return peer == exit ? no_port : peer;
  };
  const auto any_other_cable = [&](NodeIndex holder) {
    for (const PortIndex port : work_.node(holder).ports()) {
      if (other_cable(port) != no_port) return other_cable(port);
    }
    return no_port;
  };
  if (known && other_cable(far) != no_port) return other_cable(far);
  if (!known && node != no_node) return any_other_cable(node);

  const auto added = new_end_ports_.find(info.port_guid);
  const PortIndex holder =
      added != new_end_ports_.end() ? added->second : work_.find_end_port(info.port_guid);
  if (holder == no_port || (known && holder == work_.end_port_of(far))) return no_port;
  return work_.node_of(holder).is_switch() ? any_other_cable(work_.port(holder).node)
                                           : other_cable(holder);
}

void ExplorationJob::accept(PortIndex exit, const NodeInfo& info) {
  NodeIndex node = work_.find_node(info.node_guid);
  const bool is_new_node = node == no_node || !same_device(work_.node(node).info, info);
  if (is_new_node) node = add_node(info);
  const PortIndex far = work_.node(node).port(info.local_port);
  const bool is_new_cable = work_.port(exit).peer != far;
  if (is_new_cable) {
    cut(exit);
    work_.connect(exit, far);
    memory_.strikes.erase(PortId::of(work_.port(far)));
    routes_are_stale_ |= !is_new_node && work_.last_hop(far) == no_port;
    work_.extend_route(exit);
    work_.port(exit).since = terms_.generation;
    new_end_ports_[info.port_guid] = work_.end_port_of(far);
    touched_ = true;
  }
  confirmed_[exit] = confirmed_[far] = true;
  touched_ |=
      std::exchange(work_.node(node).info.system_image_guid, info.system_image_guid).value() !=
      info.system_image_guid.value();

  const bool is_new_link = work_.port(exit).since == terms_.generation;
  const bool in_full =
      std::max(visits_[work_.port(exit).node].taken, terms_.scope.every_switch) == Look::heavy;
  if (work_.node(node).is_switch()) {
    const Visit& visit = visits_[node];
    const bool is_current =
        visit.taken >= Look::scan &&
        (!work_.port(far).seen || work_.port(far).info.state != PortState::down);
    if (is_new_link && !is_current) look_at(node, is_new_node ? Look::heavy : Look::scan);
  } else if (far != work_.sm_port() && (is_new_link || in_full)) {
    touched_ |= std::exchange(work_.port(far).guid, info.port_guid) != info.port_guid.value();
    read_port(far);
    describe(far);
  } else if (in_full) {
    describe(far);
  }
}

/// Tells a moved cable from a duplicate GUID, by looking again where the GUID was found first.
bool ExplorationJob::recheck_claim() {
  while (!claims_.empty()) {
    const Claim claim = claims_.front();
    const PortIndex rival = rival_of(claim.exit, claim.info);
    if (work_.last_hop(claim.exit) == no_port) {
      claims_.pop_front();
      continue;
    }
    if (rival == no_port) {
      claims_.pop_front();
      accept(claim.exit, claim.info);
      return true;
    }
    if (work_.last_hop(rival) == no_port) {
      cut(rival);
    } else if (work_.node_of(rival).is_switch() || rival == work_.sm_port()) {
      probe(Task::recheck, rival);
      if (waiting_.empty()) claims_.pop_front();
    } else {
      // Nothing can be sent through an adapter, so the switch that it is cabled to has the say.
      claims_.pop_front();
      if (visits_[work_.port(claim.exit).node].count < 3) {
        work_.port(work_.port(rival).peer).avoided = true;
        look_at(work_.port(work_.port(rival).peer).node, Look::scan);
        look_at(work_.port(claim.exit).node, Look::scan);
      }
      isolate(claim.exit, fmt::format("its far end has GUID {}, as has the node at {}",
                                      claim.info.node_guid.value(), work_.port_name(rival)));
    }
    return true;
  }
  return false;
}

void ExplorationJob::on_recheck(PortIndex rival, const SmpResult& result) {
  const Claim claim = claims_.front();
  const Port& incumbent = work_.port(work_.port(rival).peer);
  const auto info = result.as<NodeInfo>();
  const bool still_there = result.ok() &&
                           info.node_guid.value() == work_.node(incumbent.node).guid() &&
                           info.local_port == incumbent.number;
  if (!still_there) {
    look_at(work_.port(rival).node, Look::scan);
    cut(rival);
    return;
  }
  const Guid guid = info.node_guid.value() == claim.info.node_guid.value()
                        ? info.node_guid.value()
                        : claim.info.port_guid.value();
  const auto leave_out = [&](PortIndex loser, PortIndex winner) {
    isolate(loser, fmt::format("its far end has the duplicate GUID {}, which is in use behind {}; "
                               "give one of the two another GUID",
                               guid, work_.port_name(winner)));
  };
  // The one that carries traffic stays. The SM's own port cannot be the one to go.
  if (work_.port(claim.exit).info.state > work_.port(rival).info.state &&
      work_.port(rival).peer != work_.sm_port() && !work_.node(incumbent.node).is_switch()) {
    leave_out(rival, claim.exit);
  } else {
    claims_.pop_front();
    leave_out(claim.exit, rival);
  }
}

void ExplorationJob::cut(PortIndex port) {
  const PortIndex peer = work_.port(port).peer;
  if (peer == no_port) return;
  work_.disconnect(port);
  confirmed_[port] = confirmed_[peer] = false;
  routes_are_stale_ |= work_.last_hop(port) == peer || work_.last_hop(peer) == port;
  touched_ = true;
  if (work_.port(peer).info.state != PortState::down) look_at(work_.port(peer).node, Look::scan);
}

void ExplorationJob::isolate(PortIndex exit, std::string reason) {
  memory_.isolated[PortId::of(work_.port(exit))] = std::move(reason);
  if (work_.port(exit).peer == no_port) return;
  confirmed_[exit] = confirmed_[work_.port(exit).peer] = false;
  work_.disconnect(exit);
  routes_are_stale_ = touched_ = true;
}

void ExplorationJob::isolate_switch(NodeIndex node, const std::string& reason) {
  visits_[node].silences = std::numeric_limits<std::uint8_t>::max();
  for (const PortIndex port : work_.node(node).ports()) {
    if (const PortIndex peer = work_.port(port).peer; peer != no_port)
      isolate(peer, fmt::format("switch {} is left out: {}", work_.name(node), reason));
  }
}

/// Keeps only the links that both ends have been seen to have.
void ExplorationJob::drop_half_links() {
  const Topology& work = work_;
  NodeSelection changed;
  if (previous_) {
    const TopologyDifference difference(previous_->revisions(), work);
    changed = nodes_at(work, changed_ports(*previous_, work, difference));
  }
  for (const PortIndex index : changed.ports(work)) {
    const Port& port = work.port(index);
    if (port.peer == no_port) continue;
    const Port& far = work.port(port.peer);
    if (!far.seen || !work.port(work.end_port_of(port.peer)).seen) {
      isolate(index, work_.port_name(port.peer) + " could not be read");
    } else if (far.info.state == PortState::down) {
      isolate(index, fmt::format("its far end claims to be {}, which is down: is that GUID a "
                                 "duplicate?",
                                 work_.port_name(port.peer)));
    } else if (port.since < far.since) {
      work_.port(index).since = far.since;
    }
  }
}

}  // namespace weft
