#pragma once

#include "core/fabric/mad/smp.hpp"
#include "sim/fabric.hpp"

namespace weft::sim {

/// The M_Key check of the agent behind `arrival`. A refusal is counted, reported by trap 256 and
/// starts the lease.
bool passes_m_key_check(Fabric& fabric, PortIndex arrival, const SmpPacket& packet, Lid source,
                        Instant now);

/// The subnet management agent: turns a Get or Set that came in by `arrival` into its response.
/// A refused Set changes nothing. False means that there is no response.
bool answer_smp(Fabric& fabric, PortIndex arrival, SmpPacket& packet, Lid source = permissive_lid,
                Instant now = {});

}  // namespace weft::sim
