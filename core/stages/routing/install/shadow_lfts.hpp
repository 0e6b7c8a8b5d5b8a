#pragma once

#include <set>
#include <unordered_map>

#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/routing/install/shadow_lft.hpp"

namespace weft {

/// What the unicast tables of switches are known to hold, across sweeps.
class ShadowLfts {
 public:
  struct Table : ShadowLft {
    Generation generation = 0;
    /// The switch was carrying traffic when its table became unknown, so that is worth reading.
    bool live = false;
  };

  /// Keeps a table for each switch up to the LID `top`. That of a rebooted switch is unknown.
  void follow(const Topology& topology, Lid top, Generation generation);
  Table& table(Guid node) { return tables_.at(node); }
  const Table& table(Guid node) const { return tables_.at(node); }
  void forget_all() { tables_.clear(); }

 private:
  std::unordered_map<Guid, Table> tables_;
};

/// Reads tables into the shadow table: those of live switches that are unknown, and those of
/// `audited`.
class LftReader final : public NodeJob {
 public:
  /// The shadow table outlives the job, and has followed the topology.
  LftReader(const std::shared_ptr<const Topology>& topology, ShadowLfts& shadow,
            std::vector<NodeIndex> audited = {});

  /// The switches on which a known block turned out to differ.
  const std::set<NodeIndex>& differing() const { return differing_; }

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  ShadowLfts& shadow_;
  std::vector<NodeIndex> audited_;
  std::set<NodeIndex> differing_;
};

}  // namespace weft
