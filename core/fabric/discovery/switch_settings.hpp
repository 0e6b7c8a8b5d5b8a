#pragma once

#include <unordered_map>

#include "core/fabric/scheduling/node_job.hpp"

namespace weft {

/// The MulticastFDBTop that switches of one topology are to have.
using MulticastTops = std::vector<std::pair<NodeIndex, Lid>>;

/// What switches are to hold in SwitchInfo. A Set replaces the whole attribute, so every Set is
/// made here and carries all of it, and none can undo another.
class SwitchSettings {
 public:
  void set_unicast(Lid linear_top, std::uint8_t lifetime);
  void set_multicast_tops(const Topology& topology, const MulticastTops& tops);
  /// Leaves all fields as they are found, until they are set again.
  void forget_wishes();
  /// Takes note of what a switch has returned.
  void learn(Guid node, const SwitchInfo& held);
  void keep_only(const Topology& topology);

  /// The Set for a switch that holds `held`. If that has a note of change, the Set clears it and
  /// leaves the unicast fields as they are.
  Smp set_for(Guid node, SwitchInfo held) const;

 private:
  friend class SwitchInfoJob;

  struct MulticastTop {
    Lid held = no_lid;
    std::optional<Lid> wanted;
    /// A switch that acknowledges a top and keeps another is not asked again and again.
    std::optional<Lid> acknowledged;
  };

  std::optional<Lid> linear_top_;
  std::uint8_t lifetime_ = 0;
  std::unordered_map<Guid, MulticastTop> tops_;
};

/// Sets SwitchInfo on the switches where some of its fields are not as they should be.
class SwitchInfoJob final : public NodeJob {
 public:
  /// LinearFDBTop and the lifetime, or MulticastFDBTop.
  enum class Fields : std::uint8_t { unicast, multicast };

  /// The settings outlive the job.
  SwitchInfoJob(const std::shared_ptr<const Topology>& topology, SwitchSettings& settings,
                Fields fields);

  /// The topology with the switches' answers. For when the job is over.
  std::shared_ptr<const Topology> answered() const;

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  std::shared_ptr<const Topology> found_;
  SwitchSettings& settings_;
  Fields fields_;
  std::unordered_map<NodeIndex, SwitchInfo> sent_;
  std::unordered_map<NodeIndex, SwitchInfo> answers_;
};

}  // namespace weft
