#pragma once

#include <map>
#include <optional>

#include "config/option_value.hpp"
#include "core/stages/qos/settings.hpp"

namespace weft {

/// 0 to 255, or -1 for a limit that is not set.
Value high_limit_value(std::optional<std::uint8_t>& member);
/// Up to 64 entries `VL:WEIGHT`, separated by commas.
Value arbitration_value(std::optional<VlArbTable>& member);
/// The VLs of up to 16 SLs, separated by commas.
Value sl2vl_value(std::optional<Sl2VlMap>& member);
/// Up to 16 entries `SL:PERCENT`, separated by commas.
Value shares_value(std::optional<std::vector<SlPercent>>& member);
/// One `SL:PERCENT`.
Value low_latency_value(std::optional<SlPercent>& member);
/// Refuses shares that do not add up, or that contradict other keys. `lines` has the keys' places.
void check_share_keys(const QosSettings& qos, const std::map<std::string, SourceLocation>& lines,
                      Diagnostics& diagnostics);
/// The `max_vls` keys, which do nothing in OpenSM either: any value but 0 earns a warning.
Value max_vls_value();
/// A VLStallCount. 0 earns a warning.
Value stall_count_value(std::uint8_t& member);

}  // namespace weft
