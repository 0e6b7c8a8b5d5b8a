#pragma once

#include "core/services/multicast/mfts.hpp"
#include "core/services/multicast/tree_builder.hpp"
#include "core/services/queries/requester.hpp"

namespace weft {

/// What the SA, which owns the groups, tells of them.
struct GroupNews {
  std::vector<GroupEdit> edits;
  /// In each sweep: all groups, as those edits have left them.
  std::optional<Groups> all;
};

/// Turns the SA's groups into trees, and those into the switches' MFTs, for one spell as master.
class MulticastRouter {
 public:
  /// Takes an earlier master's backbones, before the first view. With `on_trust`, the MFTs are
  /// taken to hold the present groups on them already, and are only read back.
  void inherit(StoredBackbones backbones, bool on_trust);
  void set_view(std::shared_ptr<const SubnetView> view, std::shared_ptr<const Proof> proof,
                bool use_top, bool allow_credit_loops = false);
  /// After news of all groups, the trees follow with the next view.
  void apply(const GroupNews& news);

  /// Brings the trees in line with the members, and returns the job that writes what differs, or
  /// null. No other such job may be running.
  std::shared_ptr<JobSequence> program();
  /// Answers a query for MFTRecords, unless the view lacks its requester.
  std::optional<SaAnswer> answer(const SaRequest& request) const;

  /// Null before the first `set_view`.
  const SubnetView* view() const { return view_.get(); }
  TreeBuilder& trees() { return trees_; }
  Mfts& tables() { return tables_; }

 private:
  std::vector<MulticastExit> exits_of(Lid mlid);

  std::shared_ptr<const SubnetView> view_;
  /// The groups of each MLID that is in use.
  std::map<Lid, Groups> users_;
  /// The MLIDs whose trees are to be made again.
  std::set<Lid> due_;
  TreeBuilder trees_;
  Mfts tables_;
  bool on_trust_ = false;
};

}  // namespace weft
