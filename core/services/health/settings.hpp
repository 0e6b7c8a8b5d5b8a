#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string>

namespace weft {

/// The performance manager. Members are named after their keys, less `perfmgr_` or `health_`.
struct HealthSettings {
  /// The key `perfmgr`.
  bool enabled = false;
  std::chrono::seconds sweep_time_s{180};
  std::uint32_t max_outstanding_queries = 500;
  bool redir = true;
  bool ignore_cas = false;
  bool rm_nodes = true;
  bool log_errors = true;
  bool query_cpi = true;
  bool xmit_wait_log = false;
  std::uint32_t xmit_wait_threshold = 65535;
  std::string event_db_dump_file;

  bool clear_saturated = false;
  std::chrono::seconds window_s{720};
  double error_rate = 1e-14;
  std::chrono::nanoseconds wait_tick_ns{4};

  bool auto_drain = false;
  double auto_drain_error_rate = 1e-12;
  /// In per cent.
  std::uint32_t auto_drain_budget = 25;
  std::chrono::seconds auto_drain_clean_s{3600};

  /// How long evidence counts. After a failover it takes up to three periods to get new rates.
  std::chrono::seconds memory() const {
    return enabled ? std::max(window_s, 3 * sweep_time_s) : window_s;
  }
};

}  // namespace weft
