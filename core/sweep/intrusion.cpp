#include "core/sweep/intrusion.hpp"

#include "core/fabric/topology/difference.hpp"

namespace weft {

PortIndex find_taken_port(const Topology& before, const Topology& after) {
  const Lid own = before.port(before.sm_port()).info.lid;
  const TopologyDifference difference(before.revisions(), after);
  for (const PortIndex port : changed_ports(before, after, difference)) {
    if (!after.is_end_port(port)) continue;
    const PortInfo& info = after.port(port).info;
    const Lid master = info.master_sm_lid;
    if (master == own || master == no_lid ||
        (info.state != PortState::active && after.port(port).number != 0))
      continue;
    const PortIndex was = before.find_end_port(after.port(port).guid);
    if (was != no_port && before.port(was).info.master_sm_lid.value() == own) return port;
  }
  return no_port;
}

std::optional<Duration> IntrusionWatch::look() {
  if (wait_ < longest) return wait_ *= 2;
  confirmed_ = false;
  return std::nullopt;
}

}  // namespace weft
