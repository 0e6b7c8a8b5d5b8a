#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_set>

#include "core/fabric/scheduling/smp_job.hpp"
#include "core/fabric/topology/difference.hpp"

namespace weft {

/// An SMP that did not succeed, by the port that it was about.
struct SmpFailure {
  PortIndex port = no_port;
  SmpOutcome outcome = SmpOutcome::timed_out;
  std::string cause;
};

/// How a job went.
struct JobReport {
  std::size_t gets = 0;
  std::size_t sets = 0;
  /// At most one for each port.
  std::vector<SmpFailure> failures;

  void merge(const JobReport& other);
};

/// A job that goes through numbered steps on each node of a topology: in order within a node and
/// in turns across nodes. A node has few requests outstanding, so a dead one holds up no other,
/// until all steps that are left fit into one batch.
class NodeJob : public SmpJob {
 public:
  /// An SMP and the port that it is about. An adapter gets it through that port.
  struct Step {
    PortIndex port;
    Smp smp;
    bool slow = false;
  };

  /// Nodes that are not among `nodes` have no steps.
  explicit NodeJob(std::shared_ptr<const Topology> topology, NodeSelection nodes = {});

  void produce(std::vector<SmpRequest>& requests, std::size_t room) final;
  void absorb(const SmpResult& result) final;

  const JobReport& report() const { return report_; }

 protected:
  const Topology& topology() const { return *topology_; }

  /// How many steps a node has. Called once for each node, before its first step.
  virtual std::uint32_t begin_node(NodeIndex node) = 0;
  /// A step's SMP, or nothing if there is no need for it.
  virtual std::optional<Step> step(NodeIndex node, std::uint32_t number) = 0;
  /// Takes a step's result. It returns false to have the step reported as failed.
  virtual bool finish_step(NodeIndex node, std::uint32_t number, const SmpResult& result) = 0;

 private:
  struct Cursor {
    std::uint32_t next;
    std::uint32_t end;
    std::uint16_t outstanding;
    bool in_turn;
    /// The scheduler has given up on the node, so its other steps fail without being sent.
    bool silent;
  };

  void take_turn(NodeIndex node, std::vector<SmpRequest>& requests, std::size_t limit);
  void join_turns(NodeIndex node);
  void finish(PortIndex port, std::uint32_t number, const SmpResult& result);

  std::shared_ptr<const Topology> topology_;
  NodeSelection nodes_;
  /// By node. Most jobs are about a few nodes, and only theirs are set.
  std::unique_ptr<Cursor[]> cursors_;
  std::deque<NodeIndex> turns_;
  /// The nodes that have steps, and how many of those have not been taken.
  std::vector<NodeIndex> busy_;
  std::size_t steps_left_ = 0;
  std::unordered_set<PortIndex> failed_ports_;
  JobReport report_;
  bool begun_ = false;
};

}  // namespace weft
