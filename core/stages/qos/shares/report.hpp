#pragma once

#include <string>

#include "core/stages/qos/qos_tables.hpp"

namespace weft {

/// A link is named if an SL's part of it is further than this from what was asked.
inline constexpr double share_tolerance = 0.015;

/// What one SL gets on the links that leave some ports, while the other SLs in use are busy.
struct SlGrant {
  Sl sl{};
  /// In percent. For the low-latency SL, the most that it may take.
  std::optional<unsigned> asked;
  bool low_latency = false;
  /// Its part of a link, while the low-latency SL is idle unless this is it.
  double least = 1;
  double most = 0;
  /// The least while the low-latency SL is busy too.
  double guaranteed = 1;
  /// The most full packets that go before its next one; none if there is no limit.
  std::optional<unsigned> wait = 0;
  /// Bit n: somewhere it has the same VL as SL n, and the figures are for both together.
  std::uint16_t together_with = 0;

  bool operator==(const SlGrant&) const = default;
};

/// The classes of port of which the same is asked.
struct ClassGrants {
  std::vector<PortClass> classes;
  std::size_t ports = 0;
  std::vector<SlGrant> sls;
};

/// A port whose link does not give an SL what was asked, or gives it nothing.
struct Shortfall {
  PortIndex port = no_port;
  std::string reason;
};

struct ShareReport {
  std::vector<ClassGrants> grants;
  std::vector<Shortfall> shortfalls;
};

/// Covers SL 0, those of `in_use` (bit n for SL n), and those that shares are asked for. It allows
/// for packets of each MTU that the fabric has.
ShareReport report_shares(const Subnet& subnet, const QosTables& tables, const QosHooks& hooks,
                          std::uint16_t in_use);

}  // namespace weft
