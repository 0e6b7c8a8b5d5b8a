#pragma once

#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/links/drains.hpp"

namespace weft {

/// Disables the switch ports that the operator wants disabled, and enables others once.
/// It leaves alone the SM's own link, and a link between switches that the routes still need.
class PortDisablingJob final : public NodeJob {
 public:
  /// The subnet is the one whose routes are in force, with the drains applied.
  PortDisablingJob(const Subnet& subnet, const Drains& drains, const std::set<PortId>& to_enable);

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  std::map<PortIndex, PhysicalState> wanted_;
};

/// Whether a port says that it is disabled, by whomever.
bool is_disabled(const Topology& topology, PortIndex port);

}  // namespace weft
