#pragma once

#include <optional>
#include <vector>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/blueprint.hpp"
#include "sim/hardware.hpp"

namespace weft::sim {

/// The hardware of each node by a profile, whose lines are `NODES key=value...`. Widths, speeds,
/// kinds of port 0 and routers are changed in the blueprint itself.
std::optional<std::vector<Hardware>> apply_hardware_profile(const SourceText& profile,
                                                            Blueprint& blueprint,
                                                            Diagnostics& diagnostics);

/// Hardware of every kind that keeps to the specification, drawn by seed. The first node stays an
/// adapter if it is one.
std::vector<Hardware> mix_hardware(Blueprint& blueprint, std::uint64_t seed);

}  // namespace weft::sim
