#pragma once

#include <optional>

#include "config/option_value.hpp"
#include "core/fabric/mad/tables.hpp"

namespace weft {

/// 0 to 255, or -1 for a limit that is not set.
Value high_limit_value(std::optional<std::uint8_t>& member);
/// Up to 64 entries `VL:WEIGHT`, separated by commas.
Value arbitration_value(std::optional<VlArbTable>& member);
/// The VLs of up to 16 SLs, separated by commas.
Value sl2vl_value(std::optional<Sl2VlMap>& member);
/// The `max_vls` keys, which do nothing in OpenSM either: any value but 0 earns a warning.
Value max_vls_value();
/// A VLStallCount. 0 earns a warning.
Value stall_count_value(std::uint8_t& member);

}  // namespace weft
