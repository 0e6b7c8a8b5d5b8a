#pragma once

// What a join must satisfy. Each check gives the reason for a refusal, or an empty string.

#include "core/services/multicast/group.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// The largest MTU and rate that a port, or all hosts, can take.
struct LinkLimits {
  Mtu mtu = Mtu::bytes_4096;
  Rate rate = Rate::gbps_1200;

  static LinkLimits of_port(const Subnet& subnet, PortIndex port);
  static LinkLimits of_all_hosts(const Subnet& subnet);
  /// Whether they let a group's packets through.
  bool carry(const GroupParameters& group) const;
};

/// The components without which no group is created.
inline constexpr std::uint64_t creation_components =
    McMemberRecord::with_qkey | McMemberRecord::with_pkey | McMemberRecord::with_sl |
    McMemberRecord::with_flow_label | McMemberRecord::with_traffic_class;

/// Whether a client may create a group with this MGID.
std::string check_new_mgid(Gid mgid);

/// Whether the MTU, rate and lifetime of a group pass the selectors of a request.
std::string check_selectors(const SaRequest& request, const GroupParameters& group);

/// Whether all that a request says of a group is true of it.
std::string check_request(const SaRequest& request, const GroupParameters& group);

/// Whether a port's link can carry a group. The reason names the remedy.
std::string check_link(const Subnet& subnet, PortIndex port, const Group& group);

/// Members of a partition whose links cannot carry one of its declared groups.
struct JoinLoss {
  const DeclaredGroup* group = nullptr;
  std::vector<PortIndex> ports;
};

/// The hosts of `after` that cannot join a declared group, without those that could not `before`
/// either. `before` may be null.
std::vector<JoinLoss> find_join_losses(const SubnetView* before, const SubnetView& after);

/// Whether an IP group is like the broadcast group of its link, as RFC 4391 asks.
std::string check_against_broadcast(const GroupParameters& group, const Group& broadcast);

/// The parameters of the group that a request creates. Where its selectors leave a choice, the MTU
/// and the rate are the largest within `preferred`. Nothing if no value passes a selector.
std::optional<GroupParameters> choose_parameters(const SaRequest& request, LinkLimits preferred,
                                                 std::uint8_t usual_lifetime);

}  // namespace weft
