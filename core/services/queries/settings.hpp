#pragma once

#include <chrono>
#include <cstdint>

#include "core/services/queries/prefix_routes.hpp"

namespace weft {

/// Members are named after their keys in `opensm.conf`.
struct SaSettings {
  std::uint64_t sa_key = 1;
  std::uint8_t sm_assigned_guid = 0;
  /// A request that has waited this long is dropped. 0 means never.
  std::chrono::milliseconds max_msg_fifo_timeout{10'000};
  bool drop_event_subscriptions = false;
  bool use_original_extended_sa_rates_only = false;
  bool sa_db_dump = false;
  /// What `prefix_routes_file` says.
  PrefixRoutes prefix_routes;

  bool disable_multicast = false;
  bool consolidate_ipv6_snm_req = false;
  bool ipoib_mcgroup_creation_validation = true;
  bool mcgroup_join_validation = true;
  bool use_mfttop = true;
};

}  // namespace weft
