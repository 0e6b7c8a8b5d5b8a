#pragma once

#include <chrono>
#include <cstdint>

namespace weft {

/// The pace of SMPs. Members are named after their keys in `opensm.conf`.
struct SchedulerSettings {
  /// The most SMPs in flight in all. 0 means as many as the scheduler allows.
  std::uint32_t max_wire_smps = 128;
  /// SMPs in flight to one node. OpenSM's default window is 4, and may all go to one switch.
  std::uint32_t max_wire_smps_per_node = 4;
  std::chrono::milliseconds transaction_timeout{200};
  std::chrono::milliseconds long_transaction_timeout{500};
  std::uint32_t transaction_retries = 3;
};

}  // namespace weft
