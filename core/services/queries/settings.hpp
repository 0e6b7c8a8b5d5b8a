#pragma once

#include <algorithm>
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

  bool sa_enhanced_trust_model = false;
  bool sa_etm_allow_untrusted_proxy_requests = true;
  bool sa_etm_allow_untrusted_guidinfo_rec = true;
  bool sa_etm_allow_guidinfo_rec_by_vf = true;
  /// In these four, 0 means no limit.
  std::uint32_t sa_etm_max_num_mcgs = 0;
  std::uint32_t sa_etm_max_num_srvcs = 0;
  std::uint32_t sa_etm_max_num_event_subs = 0;
  std::uint32_t sa_rate_threshold = 0;
  bool sa_check_sgid_spoofing = true;
  bool sa_pr_full_world_queries_allowed = true;

  bool disable_multicast = false;
  bool consolidate_ipv6_snm_req = false;
  bool ipoib_mcgroup_creation_validation = true;
  bool mcgroup_join_validation = true;
  bool use_mfttop = true;

  /// What a requester may register under one of the `sa_etm_max_num` limits, up to `most`.
  std::size_t quota(bool trusted, std::size_t limit, std::size_t most) const {
    return sa_enhanced_trust_model && !trusted && limit != 0 ? std::min(limit, most) : most;
  }
};

}  // namespace weft
