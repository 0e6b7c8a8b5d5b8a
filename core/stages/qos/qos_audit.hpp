#pragma once

#include <set>

#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/qos/qos_tables.hpp"

namespace weft {

/// Reads back the arbitration tables of some nodes, and one SL2VL map for each of their ports.
/// What a port has refused is left out.
class QosAudit final : public NodeJob {
 public:
  /// `round` picks the input port, so that audits in a row cover all maps.
  QosAudit(std::shared_ptr<const Topology> topology, std::shared_ptr<const QosTables> tables,
           std::vector<NodeIndex> nodes, unsigned round);

  /// The nodes that hold something else than `tables`.
  const std::set<NodeIndex>& differing() const { return differing_; }

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;
  std::optional<Step> expected(NodeIndex node, std::uint32_t number) const;

  std::shared_ptr<const QosTables> tables_;
  std::vector<NodeIndex> nodes_;
  unsigned round_;
  std::set<NodeIndex> differing_;
};

}  // namespace weft
