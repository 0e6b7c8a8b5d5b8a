#pragma once

#include "core/services/multicast/group_work.hpp"
#include "core/services/multicast/join_rules.hpp"
#include "core/services/multicast/mfts.hpp"
#include "core/services/multicast/tree_builder.hpp"
#include "core/services/queries/requester.hpp"
#include "core/services/queries/settings.hpp"

namespace weft {

/// All of multicast for one spell as master: joins and leaves, trees, and the tables of switches.
class MulticastManager {
 public:
  /// The groups that a port may be in, with its aliases.
  static constexpr std::size_t most_per_port = 4'096;
  /// All groups. Only solicited-node groups that share MLIDs can come near it.
  static constexpr std::size_t most_groups = 131'072;

  /// Starts with groups that were stored, before the first view. Members whose links are not
  /// Active in that view have lost their link since, and are dropped unless `keeps_all`.
  explicit MulticastManager(const Groups& stored = {}, bool keeps_all = false);

  /// Takes a new view. Ports that have left the fabric or a partition, or whose link has been down,
  /// leave their groups. It returns what is wrong with the declared groups.
  Diagnostics set_view(std::shared_ptr<const SubnetView> view, std::shared_ptr<const Proof> proof,
                       const SaSettings& settings, bool allow_credit_loops = false);
  /// Serves requests, which needs a view, and gives all changes since the last call.
  GroupResults serve(GroupWork work);

  /// Brings the trees in line with the members, and returns the job that writes what differs, or
  /// null. No other such job may be running.
  std::shared_ptr<JobSequence> program();
  std::vector<TreeBuilder::Shortfall> take_shortfalls() { return trees_.take_shortfalls(); }
  bool trees_are_whole() const { return trees_.is_whole(); }

  const SubnetView& view() const { return *view_; }
  const GroupTable& groups() const { return groups_; }
  const Mfts& tables() const { return tables_; }

 private:
  void drop_absent_members(const SubnetView* before);
  void declare_groups(Diagnostics& diagnostics);

  SaAnswer answer(const GroupRequest& each);
  SaAnswer join(const SaRequest& request, PortIndex port);
  SaAnswer create(const SaRequest& request, PortIndex port);
  SaAnswer leave(const SaRequest& request, PortIndex port);
  SaAnswer admit(const SaRequest& request, PortIndex port, const Group& group);
  std::string check_membership(const SaRequest& request, PortIndex port, const Group& group) const;
  Gid unused_mgid(std::uint8_t scope, Lid mlid) const;
  Scan query_tables(const SaRequest& request, const Requester& requester) const;

  std::vector<MulticastExit> exits_of(Lid mlid);

  std::shared_ptr<const SubnetView> view_;
  SaSettings settings_;
  /// The MLIDs that every switch has room for.
  std::size_t mlid_capacity_ = 0;
  std::optional<LinkLimits> host_limits_;
  GroupTable groups_;
  TreeBuilder trees_;
  Mfts tables_;
  bool all_trees_due_ = false;
  bool keeps_all_stored_;
};

}  // namespace weft
