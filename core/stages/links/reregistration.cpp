#include "core/stages/links/reregistration.hpp"

#include "core/stages/links/port_plan.hpp"
#include "core/stages/links/shadow_ports.hpp"

namespace weft {
namespace {

constexpr std::size_t least_per_round = 1'024;
/// Each round goes through all ports, so a larger fabric gets larger rounds and not more.
constexpr std::size_t most_rounds = 12;
/// A host sends about six requests, so the SA gets some 120,000 a second at most.
constexpr std::chrono::microseconds pause_per_port{50};

PortInfo with_cached_of(PortInfo info, const PortInfo& source) {
  info.gid_prefix = source.gid_prefix;
  info.master_sm_lid = source.master_sm_lid;
  info.master_sm_sl = source.master_sm_sl;
  return info;
}

}  // namespace

ReregistrationPace ReregistrationPace::of(const Topology& topology) {
  const std::size_t ports = std::max(least_per_round, topology.nodes().size() / most_rounds);
  return {ports, ports * pause_per_port};
}

bool can_reregister(const Topology& topology, const PortSettings& settings, PortIndex port) {
  return !settings.no_clients_rereg && topology.is_end_port(port) &&
         has_link_layer(topology, port) &&
         topology.has_capability(port, capability::client_reregistration);
}

bool follows_another_sm(const Topology& topology) {
  const Lid own = topology.port(topology.sm_port()).info.lid.value();
  return std::ranges::any_of(topology.end_ports(), [&](PortIndex port) {
    const PortInfo& info = topology.port(port).info;
    return info.state == PortState::active && info.master_sm_lid.value() != no_lid &&
           info.master_sm_lid.value() != own;
  });
}

std::uint32_t cached_gap_between(const PortInfo& wanted, const PortInfo& held) {
  return gap_between(with_cached_of(held, wanted), held);
}

void hold_back_cached(PortInfo& wanted, const Topology& topology, const PortSettings& settings,
                      PortIndex port) {
  const PortInfo& held = topology.port(port).info;
  if (held.state == PortState::active && !topology.node_of(port).is_switch() &&
      can_reregister(topology, settings, port))
    wanted = with_cached_of(wanted, held);
}

}  // namespace weft
