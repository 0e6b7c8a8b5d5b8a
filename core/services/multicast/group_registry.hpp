#pragma once

#include "core/services/multicast/group_table.hpp"
#include "core/services/multicast/join_rules.hpp"
#include "core/services/queries/requester.hpp"
#include "core/services/queries/settings.hpp"

namespace weft {

/// What a new view has done to the declared groups.
struct GroupReview {
  /// The groups that could not be created.
  Diagnostics diagnostics;
  /// The groups whose parameters have changed. Hosts use the old ones until they join again.
  std::vector<Gid> redefined;
};

/// The multicast groups of one spell as master, and the rules for joining and leaving them.
class GroupRegistry {
 public:
  /// The groups that a port may join: for itself, for its aliases, and by proxy.
  static constexpr std::size_t most_per_port = 4'096;
  /// All groups. Only solicited-node groups that share MLIDs can come near it.
  static constexpr std::size_t most_groups = 131'072;

  /// Starts with groups that were stored, before the first view. Members whose links are not
  /// Active in that view have lost their link since, and are dropped unless `keeps_all`.
  explicit GroupRegistry(const Groups& stored = {}, bool keeps_all = false);

  /// Takes a new view. Ports that have left the fabric or a partition, or whose link has been down,
  /// leave their groups. IP groups follow a change of their broadcast group.
  GroupReview set_view(std::shared_ptr<const SubnetView> view, const SaSettings& settings);
  /// Serves a join or a leave, unless the view lacks its requester. `owner` is the port that has
  /// the request's PortGID, as its own or as an alias; 0 if none has.
  std::optional<SaAnswer> serve(const SaRequest& request, Guid owner);
  /// Takes aliases that have been deleted out of their groups.
  void drop_aliases(std::vector<Guid> aliases);
  /// The groups that have changed since the last call.
  Groups take_changes() { return groups_.take_changes(); }

 private:
  void drop_absent_members(const SubnetView* before, bool checks_links);
  GroupReview declare_groups();
  void redefine_ip_groups(const Group& broadcast, const GroupParameters& parameters);

  SaAnswer join(const SaRequest& request, PortIndex port);
  SaAnswer create(const SaRequest& request, PortIndex port);
  SaAnswer leave(const SaRequest& request, PortIndex port);
  SaAnswer admit(const SaRequest& request, PortIndex port, const Group& group);
  std::string check_membership(const SaRequest& request, PortIndex port, const Group& group) const;
  /// The port whose quota a join for `port` counts towards.
  Guid charged_port(const SaRequest& request, PortIndex port) const;
  /// Why a new group may not have an MLID of its own. Empty if it may.
  std::string check_mlid_quota(Guid port, PKey partition) const;
  Gid unused_mgid(std::uint8_t scope, Lid mlid) const;

  std::shared_ptr<const SubnetView> view_;
  SaSettings settings_;
  /// The MLIDs that every switch has room for.
  std::size_t mlid_capacity_ = 0;
  std::optional<LinkLimits> host_limits_;
  GroupTable groups_;
  bool keeps_all_stored_;
};

}  // namespace weft
