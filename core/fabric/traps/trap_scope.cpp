#include "core/fabric/traps/trap_scope.hpp"

namespace weft {

void widen_for_trap(ExplorationScope& scope, const Notice& notice, const Subnet* subnet) {
  const TrapNumber number = notice.number;
  if (notice.is_generic == 0 || number < TrapNumber::link_state_change ||
      number > TrapNumber::bad_m_key)
    return;
  const PortIndex port = subnet == nullptr ? no_port : subnet->lids.owner(notice.issuer);
  if (port == no_port) {
    scope.every_switch = std::max(scope.every_switch, Look::light);
    return;
  }
  const Topology& topology = *subnet->topology;
  const Node& node = topology.node_of(port);
  if (number == TrapNumber::local_change) {
    const auto details = decode<LocalChangeDetails>(notice.details);
    const bool renamed = details.other_changes != 0 &&
                         (details.change_flags & LocalChangeDetails::description_changed) != 0;
    if (renamed) scope.descriptions.insert(node.guid());
    if (!renamed || details.change_flags != LocalChangeDetails::description_changed ||
        details.capability_mask != topology.port(port).info.capability_mask)
      scope.end_ports.insert(topology.port(port).guid);
  } else if (number == TrapNumber::system_image_guid_change) {
    // The NodeInfo of a node is read from its neighbour.
    scope.add_switch(topology.node_of(topology.last_hop(port)).guid(), Look::heavy);
  } else if (number == TrapNumber::bad_m_key) {
    // The port's lease is running out now, until it gets an SMP with the right key.
    scope.end_ports.insert(topology.port(port).guid);
  } else if (number == TrapNumber::link_state_change) {
    scope.add_port(topology, port);
  } else if (node.is_switch()) {
    scope.add_switch(node.guid(), Look::light);
  }
}

bool announces_sm(const Notice& notice) {
  return notice.is_generic != 0 && notice.number == TrapNumber::local_change &&
         (decode<LocalChangeDetails>(notice.details).capability_mask & capability::is_sm) != 0;
}

std::string describe(const Notice& notice) {
  if (notice.is_generic == 0) return "a vendor's trap";
  const auto at_port = [&](std::string_view what) {
    return fmt::format("{} on port {}", what, decode<PortErrorDetails>(notice.details).port);
  };
  switch (notice.number.value()) {
    case TrapNumber::link_state_change: return "a link has changed state";
    case TrapNumber::local_link_integrity: return at_port("too many physical errors");
    case TrapNumber::buffer_overrun: return at_port("too many buffer overruns");
    case TrapNumber::flow_control_watchdog: return at_port("flow control has stalled");
    case TrapNumber::local_change: return "its capabilities or description have changed";
    case TrapNumber::system_image_guid_change: return "its system image GUID has changed";
    case TrapNumber::bad_m_key: return "an SMP had the wrong M_Key";
    case TrapNumber::bad_p_key:
    case TrapNumber::bad_p_key_at_switch: return "a packet had the wrong P_Key";
    case TrapNumber::bad_q_key: return "a packet had the wrong Q_Key";
    default: return "an unknown trap";
  }
}

}  // namespace weft
