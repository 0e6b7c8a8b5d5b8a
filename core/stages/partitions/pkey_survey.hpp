#pragma once

#include <functional>

#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/partitions/partition_config.hpp"

namespace weft {

/// Whether some port could reach less under these partitions than without a partition file.
bool restricts(const PartitionConfig& config);

/// Looks for partitions that an earlier SM has put in force. It reads the first P_Key block of each
/// host whose link is Active, until it finds one that holds a key which `is_sign` takes.
class PKeySurvey final : public NodeJob {
 public:
  /// `is_sign` does not see a limited default key that has the full one beside it.
  PKeySurvey(std::shared_ptr<const Topology> topology, std::function<bool(PKey)> is_sign)
      : NodeJob(std::move(topology)), is_sign_(std::move(is_sign)) {}

  /// That port and its key, for people. Empty if there is none.
  const std::string& finding() const { return finding_; }

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  std::function<bool(PKey)> is_sign_;
  std::string finding_;
};

}  // namespace weft
