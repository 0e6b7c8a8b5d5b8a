#pragma once

#include "core/stages/partitions/partition_config.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// The end ports, by their index in `before`, that have a LID there and none in `after`.
std::vector<PortIndex> lost_end_ports(const Subnet& before, const Subnet& after);

/// End ports whose place in one partition changes in the same way.
struct MembershipChange {
  /// Without the membership bit.
  PKey pkey{};
  /// `limited` or `full`; nothing for a port that is no member.
  std::optional<Membership> before;
  std::optional<Membership> after;
  /// Ports of the later view.
  std::vector<PortIndex> ports;
};

std::vector<MembershipChange> compare_memberships(const SubnetView& before,
                                                  const SubnetView& after);

/// How many forwarding entries differ on each switch of `after`, for LIDs that both have in use.
std::vector<std::uint32_t> moved_entries(const Routes& before, const Routes& after);

}  // namespace weft
