#pragma once

#include <chrono>
#include <cstdint>

namespace weft {

/// Members are named after their keys in `opensm.conf`.
struct ElectionSettings {
  std::uint64_t sm_key = 1;
  std::uint8_t sm_priority = 0;
  bool ignore_other_sm = false;
  bool sm_inactive = false;
  /// The time between a standby's polls of the master.
  std::chrono::milliseconds sminfo_polling_timeout{400};
  /// The polls in a row that a master may miss.
  std::uint32_t polling_retry_number = 4;
};

}  // namespace weft
