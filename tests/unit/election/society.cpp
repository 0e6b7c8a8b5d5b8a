#include "tests/unit/election/society.hpp"

namespace weft::testing {

using std::chrono::milliseconds;

Society::Society(const std::vector<std::uint8_t>& priorities, unsigned seed) : random_(seed) {
  for (const std::uint8_t priority : priorities) {
    Manager& manager = managers_.emplace_back();
    manager.guid = Guid{managers_.size()};
    manager.seat = managers_.size();
    manager.rules.settings.sm_priority = priority;
  }
}

void Society::start(std::size_t index) {
  managers_[index].election.emplace(managers_[index].guid, managers_[index].rules);
  explore(index);
  explore_as_masters();
}

void Society::start_all() {
  for (std::size_t index = 0; index < size(); ++index) {
    start(index);
    run(std::chrono::seconds(1));
  }
}

void Society::kill(std::size_t index) {
  Manager& manager = managers_[index];
  manager.election.reset();
  manager.inbox.clear();
  manager.paused = false;
  explore_as_masters();
}

void Society::move(std::size_t index, unsigned island) {
  managers_[index].island = island;
  explore_as_masters();
}

void Society::explore(std::size_t index) {
  managers_[index].exploration_ends = now_ + milliseconds(20 + random_() % 60);
}

void Society::explore_as_masters() {
  for (std::size_t index = 0; index < size(); ++index) {
    if (managers_[index].election && state(index) == SmState::master) explore(index);
  }
}

void Society::run(Duration time) {
  for (const Instant end = now_ + time; now_ < end;) {
    now_ += milliseconds(10);
    const std::size_t first = random_();
    for (std::size_t turn = 0; turn < size(); ++turn) step(managers_[(first + turn) % size()]);
  }
}

Duration Society::run_until_master(std::size_t index, Duration limit) {
  const Instant start = now_;
  while (state(index) != SmState::master && now_ - start < limit) run(milliseconds(10));
  return now_ - start;
}

std::vector<std::size_t> Society::masters(unsigned island) const {
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < size(); ++index) {
    const Manager& manager = managers_[index];
    if (manager.election && !manager.paused && manager.island == island &&
        state(index) == SmState::master) {
      found.push_back(index);
    }
  }
  return found;
}

void Society::step(Manager& manager) {
  if (!manager.election || manager.paused) return;
  Election& election = *manager.election;
  const auto deadline = election.deadline();
  const bool is_due = deadline && *deadline <= now_;
  const bool has_explored = manager.exploration_ends && *manager.exploration_ends <= now_;
  if (!is_due && !has_explored && manager.inbox.empty() && !election.successor()) return;
  for (const MadPacket& mad : std::exchange(manager.inbox, {})) election.receive(mad, now_);
  if (has_explored) {
    manager.exploration_ends.reset();
    election.explored(survey(manager), now_);
  }
  if (is_due) election.tick(now_);
  if (election.successor()) election.release(now_);
  carry_out(manager);
  most_masters = std::max(most_masters, masters().size());
}

void Society::carry_out(Manager& manager) {
  const ElectionEffects effects = manager.election->take_effects();
  for (const Transition& change : effects.transitions) {
    manager.transitions.push_back(change);
    if (change.state == SmState::discovering || change.state == SmState::master)
      explore(raw(manager.guid) - 1);
  }
  std::ranges::copy(effects.problems, std::back_inserter(manager.problems));
  manager.requests += effects.requests.size();
  for (const MadPacket& mad : effects.requests) transmit(manager, mad);
  for (const MadPacket& mad : effects.replies) {
    if (mad.header().method == Method::trap) {
      manager.traps.push_back(mad);
    } else {
      transmit(manager, mad);
    }
  }
  for (const SmPort& port : effects.port_reads) {
    const Manager* const there =
        port.route.hops() == 0 ? &manager : at_seat(manager, port.route.ports().back());
    if (there == nullptr || is_lost()) continue;
    PortInfo info{};
    info.lid = Lid{there->seat};
    info.master_sm_lid = Lid{100};
    info.capability_mask = there->election ? capability::is_sm : 0;
    manager.election->port_read(port.guid, info, now_);
  }
  if (!effects.port_reads.empty()) carry_out(manager);
}

Exploration Society::survey(const Manager& from) const {
  Exploration found{.local = from.guid};
  for (const Manager& other : managers_) {
    if (&other == &from || !other.election || other.island != from.island) continue;
    found.others.push_back({other.guid, DirectedRoute{}.then(other.seat),
                            fmt::format("sm-{}", raw(other.guid) - 1), other.guid == named_master});
  }
  return found;
}

Society::Manager* Society::at_seat(const Manager& from, PortNumber seat) {
  const auto found = std::ranges::find(managers_, seat, &Manager::seat);
  return found == managers_.end() || found->island != from.island ? nullptr : &*found;
}

void Society::transmit(const Manager& from, MadPacket mad) {
  auto packet = decode<SmpPacket>(mad.bytes);
  const bool returning = is_response(packet.header.method);
  if (!returning) packet.return_path[1] = from.seat;
  if (from.is_opensm && packet.header.method == Method::get) packet.data = {};
  encode(packet, mad.bytes);
  Manager* const to = at_seat(from, returning ? packet.return_path[1] : packet.initial_path[1]);
  if (to != nullptr && to->election && !is_lost()) to->inbox.push_back(std::move(mad));
}

}  // namespace weft::testing
