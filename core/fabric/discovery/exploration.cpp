#include "core/fabric/discovery/exploration.hpp"

#include "core/fabric/discovery/changes.hpp"

namespace weft {
namespace {

/// Two switches that contradict each other would send us back and forth for ever.
constexpr unsigned most_visits = 5;
/// The routes by which a switch is tried in one exploration.
constexpr unsigned most_silences = 2;

bool is_up(const Port& port) { return port.seen && port.info.state >= PortState::init; }

}  // namespace

bool ExplorationMemory::is_silent(PortId port) const {
  const auto found = strikes.find(port);
  return found != strikes.end() && found->second >= ExplorationJob::most_strikes &&
         port.number != 0 && !answering.contains(port);
}

ExplorationJob::ExplorationJob(std::shared_ptr<const Topology> previous, ExplorationTerms terms,
                               ExplorationMemory& memory)
    : previous_(std::move(previous)), terms_(std::move(terms)), memory_(memory) {
  if (!previous_) {
    waiting_.push_back({.smp = Smp::get(SmpAttribute::node_info), .port_guid = terms_.own_port});
    return;
  }
  work_ = *previous_;
  visits_.resize(work_.node_limit());
  confirmed_.resize(work_.ports().size());
  for (const NodeIndex node : work_.switches()) look_at(node, terms_.scope.every_switch);
  for (const auto& [guid, look] : terms_.scope.switches) {
    if (const NodeIndex node = work_.find_node(guid); node != no_node) look_at(node, look);
  }
  if (!work_.node_of(work_.sm_port()).is_switch()) read_port(work_.sm_port());
}

void ExplorationJob::produce(std::vector<SmpRequest>& requests, std::size_t room) {
  while (waiting_.empty() && outstanding_ == 0 && !over_) advance();
  const auto count = static_cast<std::ptrdiff_t>(std::min(room, waiting_.size()));
  requests.insert(requests.end(), waiting_.begin(), waiting_.begin() + count);
  waiting_.erase(waiting_.begin(), waiting_.begin() + count);
  outstanding_ += count;
  smps_ += count;
}

void ExplorationJob::advance() {
  if (std::exchange(routes_are_stale_, false)) work_.trace_routes(work_.sm_port());
  if (!start_wave() && !recheck_claim() && !reread_end_ports()) finish();
}

bool ExplorationJob::start_wave() {
  const auto parent_of = [&](NodeIndex node) {
    const PortIndex hop = work_.last_hop(work_.node(node).first_port);
    return hop == no_port ? no_node : work_.port(hop).node;
  };
  // The list grows on the way, by the switches that lead to those on it.
  for (std::size_t i = 0; i < due_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    const NodeIndex parent = parent_of(due_[i]);
    if (parent != no_node && visits_[parent].count == 0) look_at(parent, Look::light);
  }
  const auto waits = [&](NodeIndex node) {
    const NodeIndex parent = parent_of(node);
    return parent == no_node || (parent != node && visits_[parent].due != Look::none);
  };
  const auto wave = std::ranges::stable_partition(due_, waits);
  for (const NodeIndex node : wave) {
    Visit& visit = visits_[node];
    visit.taken = std::exchange(visit.due, Look::none);
    ++visit.count;
    ask(Task::switch_info, work_.node(node).first_port, Smp::get(SmpAttribute::switch_info));
  }
  due_.erase(wave.begin(), wave.end());
  return !waiting_.empty();
}

bool ExplorationJob::reread_end_ports() {
  const auto is_reachable = [&](PortIndex port) {
    return port != no_port && work_.is_end_port(port) && work_.last_hop(port) != no_port;
  };
  const auto is_left_to_poll = [&](PortIndex port) {
    return port != work_.sm_port() && leaves_to_poll(std::as_const(work_).port(port).peer);
  };
  for (const Guid guid : std::exchange(terms_.scope.end_ports, {})) {
    const PortIndex port = work_.find_end_port(guid);
    if (!is_reachable(port) || is_left_to_poll(port)) continue;
    visits_[work_.port(port).node].taken = Look::none;
    read_port(port);
  }
  for (const Guid guid : std::exchange(terms_.scope.descriptions, {})) {
    const NodeIndex node = work_.find_node(guid);
    if (node == no_node) continue;
    const auto ports = work_.node(node).ports();
    const auto way = std::ranges::find_if(ports, is_reachable);
    if (way == ports.end()) continue;
    if (is_left_to_poll(*way)) {
      unfinished_.descriptions.insert(guid);
    } else {
      describe(*way);
    }
  }
  return !waiting_.empty();
}

void ExplorationJob::look_at(NodeIndex node, Look look) {
  if (look == Look::none || !std::as_const(work_).node(node).is_switch()) return;
  Visit& visit = visits_[node];
  if (visit.count >= most_visits || visit.silences >= most_silences) {
    unfinished_.add_switch(work_.node(node).guid(), look);
    return;
  }
  if (visit.due == Look::none) due_.push_back(node);
  visit.due = std::max(visit.due, look);
}

void ExplorationJob::ask(Task task, PortIndex port, const Smp& smp) {
  // An adapter is asked through its cable, which the traced routes may not know of yet.
  const PortIndex peer = work_.port(port).peer;
  const bool by_cable = !work_.node_of(port).is_switch() && port != work_.sm_port();
  if (by_cable && peer == no_port) return;
  waiting_.push_back({.node = work_.node_of(port).guid(),
                      .route = by_cable ? work_.route_to(peer).then(work_.port(peer).number)
                                        : work_.route_to(port),
                      .smp = smp,
                      .port_guid = work_.port(port).guid,
                      .tag = std::uint64_t{raw(task)} << 32 | port});
}

void ExplorationJob::read_port(PortIndex port) {
  // Some devices show extended speeds only when asked with the bit, and old ones refuse it.
  const bool with_bit = !work_.port(work_.end_port_of(port)).seen ||
                        work_.has_capability(port, capability::extended_speeds);
  ask(with_bit ? Task::port_info : Task::plain_port_info, port,
      Smp::get(SmpAttribute::port_info,
               work_.port(port).number | (with_bit ? extended_speeds_modifier : 0)));
}

void ExplorationJob::describe(PortIndex end_port) {
  if (!std::exchange(visits_[work_.port(end_port).node].described, true))
    ask(Task::description, end_port, Smp::get(SmpAttribute::node_description));
}

void ExplorationJob::absorb(const SmpResult& result) {
  --outstanding_;
  const auto port = static_cast<PortIndex>(result.tag);
  switch (static_cast<Task>(result.tag >> 32)) {
    case Task::identify: on_identity(result); break;
    case Task::switch_info: on_switch_info(port, result); break;
    case Task::clear_change: read_port(port); break;
    case Task::port_info:
      if (result.outcome == SmpOutcome::rejected) {
        ask(Task::plain_port_info, port,
            Smp::get(SmpAttribute::port_info, work_.port(port).number));
        break;
      }
      [[fallthrough]];
    case Task::plain_port_info: on_port_info(port, result); break;
    case Task::description:
      if (Node& node = work_.node(work_.port(port).node); result.ok()) {
        const auto text = result.as<NodeDescription>();
        const std::string description(text.begin(), std::ranges::find(text, '\0'));
        touched_ |= std::exchange(node.description, description) != description;
      } else if (result.outcome != SmpOutcome::rejected) {
        unfinished_.descriptions.insert(node.guid());
        unfinished_.add_port(work_, port);
      }
      break;
    case Task::probe: on_probe(port, result); break;
    case Task::recheck: on_recheck(port, result); break;
  }
}

void ExplorationJob::on_identity(const SmpResult& result) {
  const auto info = result.as<NodeInfo>();
  if (!result.ok() || !is_valid(info)) return;
  const NodeIndex node = add_node(info);
  const PortIndex own = work_.end_port_of(work_.node(node).port(info.local_port));
  work_.port(own).guid = info.port_guid;
  new_end_ports_[info.port_guid] = own;
  work_.trace_routes(own);
  look_at(node, Look::heavy);
  if (work_.node(node).is_switch()) return;
  read_port(own);
  describe(own);
}

void ExplorationJob::on_switch_info(PortIndex port0, const SmpResult& result) {
  const NodeIndex index = work_.port(port0).node;
  if (!result.ok()) return on_silent_switch(index);
  memory_.strikes.erase(PortId::of(work_.port(port0)));
  Node& node = work_.node(index);
  Visit& visit = visits_[index];
  auto info = result.as<SwitchInfo>();
  const bool state_changed = info.port_state_change != 0;
  info.port_state_change = 0;
  memory_.switches.learn(node.guid(), info);
  if (!work_.port(port0).seen && info.linear_capacity <= raw(terms_.top_lid)) {
    return isolate_switch(index, fmt::format("its forwarding table holds {} LIDs, and LIDs up to "
                                             "{} are in use",
                                             info.linear_capacity.value(), terms_.top_lid));
  }
  const bool lost_table = info.linear_top.value() < node.switch_info.linear_top.value();
  if (lost_table) node.since = terms_.generation;
  touched_ |= !same_bytes(std::exchange(node.switch_info, info), info);
  const bool changed_earlier = memory_.changed.erase(node.guid()) > 0;
  visit.state_changed |= state_changed || changed_earlier;
  if (state_changed || changed_earlier || lost_table)
    visit.taken = std::max(visit.taken, Look::scan);
  if (visit.taken == Look::heavy) describe(port0);
  if (state_changed && terms_.may_write) {
    // The note is cleared before the ports are read, so a change in between sets it again.
    info.port_state_change = 1;
    ask(Task::clear_change, port0, memory_.switches.set_for(node.guid(), info));
  } else if (visit.taken >= Look::scan) {
    read_port(port0);
  }
}

void ExplorationJob::on_silent_switch(NodeIndex node) {
  Visit& visit = visits_[node];
  const PortIndex port0 = work_.node(node).first_port;
  routes_are_stale_ = touched_ = true;
  if (const PortIndex hop = work_.last_hop(port0); hop != port0) {
    work_.port(hop).avoided = true;
    look_at(work_.port(hop).node, Look::scan);
  }
  ++visit.silences;
  look_at(node, std::max(visit.taken, Look::scan));
  if (visit.silences < most_silences) return;
  for (const PortIndex port : work_.node(node).ports()) work_.port(port).avoided = true;
  if (work_.port(port0).seen) {
    if (++memory_.strikes[PortId::of(work_.port(port0))] < most_strikes) return;
    for (const PortIndex port : work_.node(node).ports()) {
      if (const PortIndex peer = work_.port(port).peer; peer != no_port)
        memory_.strikes[PortId::of(work_.port(peer))] = most_strikes;
    }
  }
  isolate_switch(node, "it does not answer");
}

void ExplorationJob::on_port_info(PortIndex index, const SmpResult& result) {
  const auto info = result.as<PortInfo>();
  Port& port = work_.port(index);
  // A base port 0 has no link, and so may report any state.
  const bool plausible =
      port.number == 0 || (info.state >= PortState::down && info.state <= PortState::active);
  if (port.peer != no_port && !work_.node_of(index).is_switch() && index != work_.sm_port()) {
    if (result.outcome == SmpOutcome::timed_out) note_silence(port.peer);
    if (result.ok()) memory_.strikes.erase(PortId::of(std::as_const(work_).port(port.peer)));
  }
  if (!result.ok() || !plausible) return on_unread_port(index);

  const Port before = port;
  port.seen = true;
  port.info = info;
  touched_ |= !before.seen || !same_settings(before.info, info);
  const Visit& visit = visits_[port.node];
  if (port.number == 0) {
    if (info.lid.value() != before.info.lid.value())
      work_.node(port.node).since = terms_.generation;
    if (visit.taken >= Look::scan) read_external_ports(port.node);
    return;
  }
  const bool was_down = !is_up(before) || info.state < before.info.state;
  if (was_down) memory_.strikes.erase(PortId::of(port));
  // A link in Init may have been down in between, unless its switch says that none has.
  const bool is_new = was_down || (info.state == PortState::init && visit.state_changed);
  if (is_new && is_up(port)) {
    port.since = terms_.generation;
    touched_ = true;
  }
  if (!is_up(port)) {
    port.avoided = false;
    cut(index);
  } else if (work_.node_of(index).is_switch() || index == work_.sm_port()) {
    follow_link(index, is_new);
  } else if (is_new && before.seen && !confirmed_[index] && port.peer != no_port) {
    look_at(work_.port(port.peer).node, Look::scan);
  }
}

void ExplorationJob::on_unread_port(PortIndex index) {
  const Port& port = work_.port(index);
  unfinished_.add_port(work_, index);
  if (visits_[port.node].state_changed) memory_.changed.insert(work_.node(port.node).guid());
  if (port.number == 0) {
    if (!port.seen) isolate_switch(port.node, "it does not answer for its port 0");
  } else if (port.peer != no_port && !work_.node_of(index).is_switch() &&
             index != work_.sm_port() && work_.port(port.peer).info.state < PortState::active) {
    isolate(port.peer, work_.name(port.node) + " is left out: it does not answer for its port");
  }
}

void ExplorationJob::read_external_ports(NodeIndex node) {
  for (const PortIndex index : work_.node(node).ports() | std::views::drop(1)) {
    const Port& port = work_.port(index);
    const bool trusted = terms_.trusts_init && visits_[node].count == 1 && port.peer != no_port &&
                         port.seen && port.info.state == PortState::init;
    if (!trusted) read_port(index);
  }
}

void ExplorationJob::finish() {
  over_ = true;
  result_ = previous_;
  if (work_.nodes().empty() || !work_.port(work_.sm_port()).seen) return;
  for (const NodeIndex index : work_.switches()) {
    if (!visits_[index].state_changed) continue;
    // A switch none of whose links has stayed up may have been without power.
    Node& node = work_.node(index);
    const auto stayed_up = [&](PortIndex port) {
      return work_.port(port).info.state > PortState::init;
    };
    if (std::ranges::none_of(node.ports() | std::views::drop(1), stayed_up)) {
      node.since = terms_.generation;
      touched_ = true;
    }
  }
  if (touched_) {
    drop_half_links();
    auto found = std::make_shared<const Topology>(
        previous_ ? work_.reachable_after(*previous_) : work_.reachable_from(work_.sm_port()));
    if (!previous_ || !same_state(*previous_, *found)) result_ = std::move(found);
  }
  work_ = {};
  for (const PortIndex port : result_->unsettled_ports()) {
    if (result_->port(port).peer == no_port) unfinished_.add_port(*result_, port);
  }
  std::erase_if(unfinished_.switches,
                [&](const auto& each) { return result_->find_node(each.first) == no_node; });
  memory_.switches.keep_only(*result_);
  std::erase_if(memory_.changed, [&](Guid node) { return result_->find_node(node) == no_node; });
  std::erase_if(memory_.strikes,
                [&](const auto& each) { return find_port(*result_, each.first) == no_port; });
  std::erase_if(memory_.isolated, [&](const auto& each) {
    const PortIndex port = find_port(*result_, each.first);
    return port == no_port || result_->port(port).peer != no_port || !is_up(result_->port(port));
  });
  std::erase_if(memory_.answering,
                [&](const auto& each) { return !memory_.strikes.contains(each.first); });
}

}  // namespace weft
