#pragma once

#include "core/fabric/scheduling/node_job.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// What keeps a subnet from being up, a line for each: the SMPs that failed, and the usable links
/// that are not Active for no such reason. Empty if it is up.
std::vector<std::string> find_shortfalls(const Subnet& subnet,
                                         std::span<const SmpFailure> failures);

/// How big a fabric is.
struct Census {
  std::uint64_t switches = 0;
  /// The ports of adapters and routers.
  std::uint64_t hosts = 0;
  std::uint64_t links = 0;

  static Census of(const Topology& topology);
  /// `2 switches, 8 hosts, 9 links`.
  std::string to_string() const;
};

}  // namespace weft
