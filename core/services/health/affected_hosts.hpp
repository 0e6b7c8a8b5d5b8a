#pragma once

#include "core/services/health/health_finding.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// The port of a topology that a site names, or `no_port`. A node stands for its port 0.
PortIndex port_at(const Topology& topology, const Finding::Site& site);

/// Gives a finding those of these ports, and of their peers, that are hosts'.
void name_hosts(HealthFinding& finding, const Topology& topology, std::span<const PortIndex> ports);

/// Gives a finding the hosts at its ends: those on a node, the one on a cable, or those to which
/// routes cross a link between switches.
void name_hosts_at_ends(HealthFinding& finding, const SubnetView& view);

}  // namespace weft
