#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/ids.hpp"

namespace weft {

/// The file that says whose state a cache folder holds.
inline constexpr std::string_view owner_file_name = "weft-owner";

/// The port that a cache folder belongs to, which is `port` if it belonged to none. Nothing if that
/// can be neither read nor recorded. It waits for the disk.
std::optional<Guid> claim_folder(const std::string& folder, Guid port);

}  // namespace weft
