#pragma once

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// Where a topology can differ from an earlier one, found from the revisions of their nodes. If
/// neither began as a copy of the other, every node counts as edited.
class TopologyDifference {
 public:
  /// Ports that follow each other in both topologies.
  struct Run {
    PortIndex earlier;
    PortIndex later;
    PortIndex count;
  };

  TopologyDifference(std::span<const NodeRevision> before, const Topology& after);

  /// The same node in the earlier topology, or `no_node`.
  NodeIndex earlier(NodeIndex node) const { return earlier_[node]; }
  /// The same port in the earlier topology, or `no_port`, which is also what `no_port` gives.
  PortIndex earlier_port(PortIndex port) const {
    return renumbers_ && port != no_port ? earlier_ports_[port] : port;
  }
  /// The nodes of the later topology that are new, or may have changed in themselves, their ports
  /// or their cables. In order.
  std::span<const NodeIndex> edited() const { return edited_; }
  /// Whether any node has another index, or is in only one of them.
  bool renumbers() const { return renumbers_; }
  /// The ports of all nodes that both have.
  std::span<const Run> runs() const { return runs_; }

 private:
  std::vector<NodeIndex> earlier_;
  /// Only if it renumbers.
  std::vector<PortIndex> earlier_ports_;
  std::vector<NodeIndex> edited_;
  std::vector<Run> runs_;
  bool renumbers_;
};

/// Some nodes of a topology. By default, all of them.
class NodeSelection {
 public:
  NodeSelection() = default;
  explicit NodeSelection(std::vector<NodeIndex> nodes);

  /// Each once, in order.
  std::vector<NodeIndex> nodes(const Topology& topology) const;
  std::vector<PortIndex> ports(const Topology& topology) const;

 private:
  std::optional<std::vector<NodeIndex>> nodes_;
};

/// Compares all but the alias and the place in the topology.
bool same_state(const Node& a, const Node& b);

/// The ports of `after` that are not as in `before`: in themselves, their cable or their node.
std::vector<PortIndex> changed_ports(const Topology& before, const Topology& after,
                                     const TopologyDifference& difference);

/// The nodes of these ports, and those at the far ends of their cables.
NodeSelection nodes_at(const Topology& topology, std::span<const PortIndex> ports);

/// The nodes at the changed ports, and at those for which `differs(port before, port after)`.
template <class Differs>
NodeSelection select_changed(const Topology& before, const Topology& after, Differs differs) {
  const TopologyDifference difference(before.revisions(), after);
  std::vector<PortIndex> ports = changed_ports(before, after, difference);
  for (const auto [earlier, later, count] : difference.runs()) {
    for (PortIndex offset = 0; offset < count; ++offset) {
      if (differs(earlier + offset, later + offset)) ports.push_back(later + offset);
    }
  }
  return nodes_at(after, ports);
}

}  // namespace weft
