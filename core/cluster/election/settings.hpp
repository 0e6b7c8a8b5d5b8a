#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/ids.hpp"

namespace weft {

/// Members are named after their keys in `opensm.conf`.
struct ElectionSettings {
  std::uint64_t sm_key = 1;
  std::uint8_t sm_priority = 0;
  bool ignore_other_sm = false;
  /// Without a list, an SM on any port counts.
  std::optional<std::vector<Guid>> allowed_sm_guids;
  bool sm_inactive = false;
  /// The time between a standby's polls of the master.
  std::chrono::milliseconds sminfo_polling_timeout{400};
  /// The polls in a row that a master may miss.
  std::uint32_t polling_retry_number = 4;

  bool allows_sm(Guid port) const {
    return !allowed_sm_guids || std::ranges::count(*allowed_sm_guids, port) > 0;
  }
};

}  // namespace weft
