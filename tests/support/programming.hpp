#pragma once

#include "sim/fabric.hpp"

namespace weft::testing {

/// Brings a model up with no SM: LIDs in the order of the ports, shortest routes, every link
/// Active, and `seat` as the SM's port. On a ring these routes have a credit loop.
void bring_up(sim::Fabric& fabric, PortIndex seat = no_port);

}  // namespace weft::testing
