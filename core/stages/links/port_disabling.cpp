#include "core/stages/links/port_disabling.hpp"

#include "core/stages/links/port_plan.hpp"
#include "core/stages/links/quarantine.hpp"

namespace weft {

PortDisablingJob::PortDisablingJob(const Subnet& subnet, const Drains& drains,
                                   const std::set<PortId>& to_enable)
    : NodeJob(subnet.topology) {
  for (const PortId id : to_enable) {
    const PortIndex port = find_port(topology(), id);
    if (port != no_port && is_disabled(topology(), port) && !drains.disabled.contains(id))
      wanted_[port] = PhysicalState::polling;
  }
  for (const auto& [id, disabled] : drains.disabled) {
    const PortIndex port = find_port(topology(), id);
    if (port == no_port || id.number == 0 || !topology().node_of(port).is_switch()) continue;
    const bool is_needed = joins_switches(topology(), port)
                               ? subnet.parameters[port].usable
                               : topology().port(port).peer == topology().sm_port();
    if (topology().port(port).seen && !is_disabled(topology(), port) && !is_needed)
      wanted_[port] = PhysicalState::disabled;
  }
}

std::uint32_t PortDisablingJob::begin_node(NodeIndex node) {
  const auto next = wanted_.lower_bound(topology().node(node).first_port);
  const bool has_work = next != wanted_.end() && topology().port(next->first).node == node;
  return has_work ? topology().node(node).info.port_count + 1 : 0;
}

std::optional<NodeJob::Step> PortDisablingJob::step(NodeIndex node, std::uint32_t number) {
  const PortIndex port = topology().node(node).port(number);
  const auto wanted = wanted_.find(port);
  if (wanted == wanted_.end()) return std::nullopt;
  const PortInfo& held = topology().port(port).info;
  PortInfo set = as_set(held, held);
  set.physical_state = wanted->second;
  // A port that has never had a link may show an MTU that no Set can carry.
  set.neighbor_mtu = std::max<Mtu>(set.neighbor_mtu, Mtu::bytes_256);
  const bool extended = topology().has_capability(port, capability::extended_speeds);
  return Step{port, Smp::set(SmpAttribute::port_info,
                             number | (extended ? extended_speeds_modifier : 0), set)};
}

/// The answer is lost if it had to cross the link. The next exploration shows what has happened.
bool PortDisablingJob::finish_step(NodeIndex /*node*/, std::uint32_t /*number*/,
                                   const SmpResult& result) {
  return result.outcome != SmpOutcome::rejected;
}

bool is_disabled(const Topology& topology, PortIndex port) {
  return topology.port(port).seen &&
         topology.port(port).info.physical_state == PhysicalState::disabled;
}

}  // namespace weft
