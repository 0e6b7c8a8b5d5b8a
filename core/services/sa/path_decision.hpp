#pragma once

#include <string>
#include <string_view>

#include "core/services/queries/path_record.hpp"
#include "core/stages/policy/compiled_policy.hpp"

namespace weft {

/// Why there is no path, in the order in which the reasons are checked.
enum class PathRefusal : std::uint8_t {
  none,
  no_route,
  all_sls_dropped,
  mtu,
  rate,
  packet_life,
  no_shared_partition,
  pkey_not_shared,
  pkey_not_in_level,
  no_shared_key_in_level,
  sl_differs_from_level,
  sl_dropped,
  sl_overruled,
  not_reversible,
};

/// What had the last word on one of a path's values.
enum class PathCause : std::uint8_t {
  /// Nothing asked for another: `subnet_timeout`, the first shared key, the lowest usable SL.
  fallback,
  /// A port on the route.
  link,
  level,
  query,
  partition,
  engine,
  loopback,
  /// An end port does not know the rate's code.
  rate_code,
};

/// Their names as they are spelled above, for JSON.
std::string_view to_string(PathRefusal refusal);
std::string_view to_string(PathCause cause);

/// One end of a path: an end port and one of its LIDs.
struct PathEnd {
  PortIndex port = no_port;
  Lid lid = no_lid;
};

/// A path, or its refusal, with the reasons. After a refusal, values that come later in the order
/// of `PathRefusal` mean nothing. Its pointers live as long as the `SubnetView`.
struct PathDecision {
  PathEnd source;
  PathEnd destination;
  PathRefusal refusal = PathRefusal::none;
  /// With `not_reversible`, why the way back is refused.
  PathRefusal reverse_refusal = PathRefusal::none;
  bool reversible = false;

  Mtu mtu = Mtu::bytes_4096;
  Rate rate = Rate::gbps_2_5;
  std::uint8_t packet_life = 0;
  Sl sl{};
  /// 0 for raw traffic.
  PKey pkey{};

  PathCause mtu_cause = PathCause::link;
  PathCause rate_cause = PathCause::link;
  PathCause packet_life_cause = PathCause::fallback;
  PathCause pkey_cause = PathCause::fallback;
  PathCause sl_cause = PathCause::fallback;

  /// Bit n is set if some hop maps SL n to VL15.
  std::uint16_t dropped_sls = 0;
  /// The first port on the route with its least MTU, and with its least rate.
  PortIndex mtu_port = no_port;
  PortIndex rate_port = no_port;
  /// The port at which the route ends short, or that drops the SL.
  PortIndex blocking_port = no_port;
  /// The rule and the level, each with its file and line.
  PolicyMatch match;
  const Partition* partition = nullptr;

  bool found() const { return refusal == PathRefusal::none; }
};

/// Why a path was refused, as a sentence that names the port or the file and line.
std::string explain_refusal(const PathDecision& path, const Topology& topology);

/// The answer for a path that was found. As in OpenSM, it echoes no service ID or QoS class.
PathRecord record_of(const PathDecision& path, Gid sgid, Gid dgid);

}  // namespace weft
