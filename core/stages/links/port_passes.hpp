#pragma once

#include <functional>

#include "core/fabric/scheduling/node_job.hpp"

namespace weft {

/// A topology that takes in devices' answers. It is copied when the first of them comes.
class EchoedTopology {
 public:
  explicit EchoedTopology(std::shared_ptr<const Topology> topology)
      : current_(std::move(topology)) {}

  const std::shared_ptr<const Topology>& shared() const { return current_; }
  const Topology* operator->() const { return current_.get(); }
  const Topology& operator*() const { return *current_; }
  Topology& edit() {
    if (!copy_) current_ = copy_ = std::make_shared<Topology>(*current_);
    return *copy_;
  }

 private:
  std::shared_ptr<const Topology> current_;
  std::shared_ptr<Topology> copy_;
};

/// Sets the PortInfo of some ports. Where a Set fails the port is read, because a Set whose answer
/// was lost has been applied, and a repeated change of state is refused.
class PortInfoPass final : public NodeJob {
 public:
  /// The Set for a port, or nothing.
  using Plan = std::function<std::optional<PortInfo>(PortIndex)>;
  /// Called after a Set that succeeded, once the topology has the answer.
  using Written = std::function<void(PortIndex)>;

  PortInfoPass(EchoedTopology& topology, Plan plan, Written written);
  /// A pass that reads the ports of these failures.
  PortInfoPass(EchoedTopology& topology, std::span<const SmpFailure> failures);

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  EchoedTopology& echoed_;
  Plan plan_;
  Written written_;
  std::vector<bool> to_read_;
};

/// Sets the top LID and the packet lifetime of each switch where they differ. It reads SwitchInfo
/// first, since other stages own other fields of it.
class SwitchInfoPass final : public NodeJob {
 public:
  /// `method` is that of this pass: the Gets come first, then the Sets.
  SwitchInfoPass(EchoedTopology& topology, Method method, Lid top, std::uint8_t lifetime);

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  EchoedTopology& echoed_;
  Method method_;
  Lid top_;
  std::uint8_t lifetime_;
};

}  // namespace weft
