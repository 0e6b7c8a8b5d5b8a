#pragma once

#include "core/services/multicast/group.hpp"
#include "core/services/sa/alias_guids.hpp"
#include "core/services/sa/path_resolver.hpp"

namespace weft {

/// The fixed part of a MultiPathRecord. Its source GIDs follow, and then its destination GIDs.
struct MultiPathRecord {
  static constexpr std::uint64_t with_path_count = 1U << 6, with_service_id_top = 1U << 16,
                                 with_independence = 1U << 17, with_source_count = 1U << 19,
                                 with_destination_count = 1U << 20, with_service_id_rest = 1U << 21;

  Big<std::uint32_t, 24> raw_and_flow_label;
  std::uint8_t hop_limit;
  std::uint8_t traffic_class;
  std::uint8_t path_count : 7;
  std::uint8_t reversible : 1;
  Big<PKey> pkey;
  Big<std::uint16_t> qos_class_and_sl;
  SelectedValue mtu;
  SelectedValue rate;
  SelectedValue packet_life;
  std::uint8_t service_id_top;
  std::uint8_t reserved : 6;
  /// 1 asks for paths that share as few links as can be.
  std::uint8_t independence : 2;
  std::uint8_t source_count;
  std::uint8_t destination_count;
  Big<std::uint64_t, 56> service_id_rest;
};
static_assert(sizeof(MultiPathRecord) == 24);

/// What paths are answered from. The resolver belongs to the requester's view.
struct PathSources {
  std::shared_ptr<const PathResolver> resolver;
  const AliasGuids& aliases;
  const Groups& groups;
};

/// Fetches what the path queries among these requests will read. In a large fabric that is mostly
/// cache misses, which overlap here and would not in the queries.
void warm_for_paths(std::span<const SaRequest> requests, const PathResolver& resolver);

/// Answers a Get or a GetTable of PathRecords, to ports or to a group.
SaOutcome query_paths(const SaRequest& request, const Requester& requester,
                      const PathSources& sources);

/// Answers a GetMulti of a MultiPathRecord with PathRecords.
SaOutcome query_multipath(const SaRequest& request, const Requester& requester,
                          const PathSources& sources);

}  // namespace weft
