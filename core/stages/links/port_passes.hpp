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
  /// After the last answer.
  void finish() {
    if (copy_) copy_->note_settled_nodes();
  }

 private:
  std::shared_ptr<const Topology> current_;
  std::shared_ptr<Topology> copy_;
};

/// Sets the PortInfo of some ports. Where a Set fails the port is read, because a Set whose answer
/// was lost has been applied, a repeated change of state is refused, and some devices answer one
/// with the old state.
class PortInfoPass final : public NodeJob {
 public:
  /// The Set for a port, or nothing.
  using Plan = std::function<std::optional<PortInfo>(PortIndex)>;
  using Callback = std::function<void(PortIndex)>;

  struct Terms {
    Plan plan;
    /// The state that each Set asks for. A Set fails unless its answer shows it; with Down, always.
    PortState goal = PortState::no_change;
    /// Called after a Set that succeeded, once the topology has the answer. May be null.
    Callback written;
    /// Called when a port has refused its Set. May be null.
    Callback refused;
    /// The nodes whose ports `plan` is asked about.
    NodeSelection nodes;
  };

  PortInfoPass(EchoedTopology& topology, Terms terms);
  /// A pass that reads the ports of these failures.
  PortInfoPass(EchoedTopology& topology, std::span<const SmpFailure> failures);

 private:
  std::uint32_t begin_node(NodeIndex node) override;
  std::optional<Step> step(NodeIndex node, std::uint32_t number) override;
  bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) override;

  EchoedTopology& echoed_;
  Terms terms_;
  std::vector<bool> to_read_;
};

}  // namespace weft
