#include "core/stages/links/quarantine.hpp"

#include "core/fabric/discovery/changes.hpp"

namespace weft {

bool joins_switches(const Topology& topology, PortIndex port) {
  const PortIndex peer = topology.port(port).peer;
  return peer != no_port && topology.node_of(port).is_switch() &&
         topology.node_of(peer).is_switch();
}

bool has_way_round(const Subnet& subnet, PortIndex link) {
  const Topology& topology = *subnet.topology;
  const NodeIndex goal = topology.port(topology.port(link).peer).node;
  std::vector<bool> reached(topology.node_limit());
  std::vector<NodeIndex> found{topology.port(link).node};
  reached[found.front()] = true;
  for (std::size_t i = 0; i < found.size() && !reached[goal]; ++i) {
    for (const PortIndex exit : topology.node(found[i]).ports()) {
      if (exit == link || subnet.usable_peer(exit) == no_port || !joins_switches(topology, exit))
        continue;
      const NodeIndex next = topology.port(topology.port(exit).peer).node;
      if (!reached[next]) found.push_back(next);
      reached[next] = true;
    }
  }
  return reached[goal];
}

Instant Quarantine::Record::end() const {
  if (faults < faults_to_hold) return last_fault;
  const auto hold = first_hold * (1U << std::min(faults - faults_to_hold, 16U));
  return last_fault + std::min(hold, longest_hold);
}

PortId Quarantine::name_of(const Topology& topology, PortIndex port) {
  return std::min(PortId::of(topology.port(port)),
                  PortId::of(topology.port(topology.port(port).peer)));
}

void Quarantine::count_losses(const Topology& before, const Topology& after, Instant now) {
  for (const PortIndex lost : compare(before, after).lost_links) {
    // A link that has only gone out of sight is not at fault.
    const auto fell = [&](PortIndex end) {
      const PortIndex same = same_port(before, end, after);
      return same != no_port && after.port(same).seen &&
             after.port(same).info.state <= PortState::init;
    };
    if (!joins_switches(before, lost) || !(fell(lost) || fell(before.port(lost).peer))) continue;
    Record& record = records_[name_of(before, lost)];
    ++record.faults;
    record.last_fault = now;
  }
}

void Quarantine::note_inactive(const Subnet& subnet, Instant now) {
  const Topology& topology = *subnet.topology;
  std::map<PortId, Instant> inactive;
  last_ = subnet.topology;
  for (const PortIndex port : topology.unsettled_ports()) {
    if (!subnet.parameters[port].usable || !joins_switches(topology, port)) continue;
    const PortId name = name_of(topology, port);
    const auto earlier = inactive_.find(name);
    const bool overdue = earlier != inactive_.end() && now - earlier->second >= patience;
    const Instant since = earlier == inactive_.end() || overdue ? now : earlier->second;
    if (!inactive.emplace(name, since).second || !overdue) continue;
    Record& record = records_[name];
    record.faults = std::max(record.faults + 1, faults_to_hold);
    record.last_fault = now;
  }
  inactive_ = std::move(inactive);
}

std::vector<Quarantine::Change> Quarantine::apply(Subnet& subnet, Instant now) {
  const Topology& topology = *subnet.topology;
  std::erase_if(records_, [&](const auto& each) {
    return !each.second.held && each.second.end() + memory < now;
  });
  if (const auto before = std::exchange(last_, subnet.topology))
    count_losses(*before, topology, now);

  std::vector<Change> changes;
  for (auto& [name, record] : records_) {
    const PortIndex port = find_port(topology, name);
    if (port == no_port || !joins_switches(topology, port)) {
      record.held = false;
      continue;
    }
    const bool hold = now < record.end() && has_way_round(subnet, port);
    if (hold) subnet.hold_back(port);
    if (std::exchange(record.held, hold) != hold)
      changes.push_back({port, hold ? record.end() - now : Duration{}, record.faults});
  }
  return changes;
}

std::optional<Instant> Quarantine::next_release() const {
  std::optional<Instant> next;
  for (const auto& [name, record] : records_) {
    if (record.held) next = std::min(next.value_or(Instant::max()), record.end());
  }
  return next;
}

std::optional<Quarantine::Hold> Quarantine::find(const Topology& topology, PortIndex port) const {
  if (!joins_switches(topology, port)) return std::nullopt;
  const auto found = records_.find(name_of(topology, port));
  if (found == records_.end() || !found->second.held) return std::nullopt;
  return Hold{found->second.faults, found->second.last_fault, found->second.end()};
}

bool Quarantine::release(const Topology& topology, PortIndex port) {
  if (!find(topology, port)) return false;
  records_[name_of(topology, port)].faults = 0;
  return true;
}

std::map<PortId, Quarantine::Faults> Quarantine::faults() const {
  std::map<PortId, Faults> all;
  for (const auto& [name, record] : records_) {
    if (record.faults > 0) all[name] = {record.faults, record.last_fault};
  }
  return all;
}

void Quarantine::restore(const std::map<PortId, Faults>& faults) {
  *this = {};
  for (const auto& [name, each] : faults) records_[name] = {each.count, each.last};
}

}  // namespace weft
