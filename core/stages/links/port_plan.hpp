#pragma once

#include "core/fabric/topology/settings.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// Whether a port has a link to take through Init, Armed and Active. A base port 0 has none.
bool has_link_layer(const Topology& topology, PortIndex port);

/// Writes into `info` what a port needs before routing and QoS: its addresses, VLs and MTU.
void plan_addresses(PortInfo& info, const Subnet& subnet, const PortSettings& settings,
                    PortIndex port);

/// Writes into `info` a port's M_Key, with its lease and protection level.
void plan_m_key(PortInfo& info, const Subnet& subnet, const PortSettings& settings, PortIndex port);

/// Writes into `info` the rest of what a port needs before it carries traffic. That includes
/// MasterSMSL, which is the engine's SL for its path to the SM.
void plan_link(PortInfo& info, const SubnetView& view, const PortSettings& settings,
               PortIndex port);

/// `info` with the tuning of `source`: the fields of `plan_link` that a link can run without.
PortInfo with_tuning_of(PortInfo info, const PortInfo& source);

/// The Set that takes a port from `held` to the values of `wanted`, and does nothing else but
/// make its LinkDownDefaultState Polling.
PortInfo as_set(PortInfo wanted, const PortInfo& held);

/// The same for a link's settings. It asks for all speeds by their code, which ibsim leaves alone.
PortInfo as_link_set(const PortInfo& wanted, const PortInfo& held);

/// The widths and speeds that a port has enabled after a Set.
PortInfo as_kept(PortInfo set, const PortInfo& held);

}  // namespace weft
