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

  TopologyDifference(const NodeRevisions& before, const Topology& after);

  /// The same node in the earlier topology, or `no_node`.
  NodeIndex earlier(NodeIndex node) const;
  /// The same port in the earlier topology, or `no_port`, which is also what `no_port` gives. A
  /// node that has kept its indices while it was gone has ports there, which are unseen.
  PortIndex earlier_port(PortIndex port) const {
    return renumbers_ && port != no_port ? earlier_ports_[port] : port;
  }
  /// The nodes of the later topology that are new, or may have changed in themselves, their ports
  /// or their cables. In order.
  std::span<const NodeIndex> edited() const { return edited_; }
  /// The nodes of the earlier topology that the later one lacks. In order.
  std::span<const NodeIndex> lost() const { return lost_; }
  /// Whether an index can stand for another node or port than it did.
  bool renumbers() const { return renumbers_; }
  /// Whether both have the same nodes, at the same indices.
  bool has_same_nodes() const { return !renumbers_ && lost_.empty() && returned_.empty(); }
  /// The ports that both have.
  std::span<const Run> runs() const { return runs_; }

 private:
  /// False if it renumbers.
  bool compare_in_place(const NodeRevisions& before, const NodeRevisions& now);
  void match_by_guid(const NodeRevisions& before, const Topology& after);

  /// Only if it renumbers.
  std::vector<NodeIndex> earlier_;
  std::vector<PortIndex> earlier_ports_;
  /// Only if it does not.
  std::vector<NodeIndex> returned_;
  std::vector<NodeIndex> edited_;
  std::vector<NodeIndex> lost_;
  std::vector<Run> runs_;
  bool renumbers_ = false;
};

/// Some nodes of a topology. By default, all of them.
class NodeSelection {
 public:
  NodeSelection() = default;
  explicit NodeSelection(std::vector<NodeIndex> nodes);

  static NodeSelection switches_of(const Topology& topology);

  bool contains(NodeIndex node) const;
  /// Each once, in order, without those that have gone.
  std::vector<NodeIndex> nodes(const Topology& topology) const;
  /// In order. Nodes that were selected by name count even if they have gone.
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

/// The nodes at the changed ports, and at those for which `differs(port before, port after)`. If
/// indices have stayed, so that `is_shared(port)` can tell of blocks in which no port differs, the
/// nodes that have gone are selected too.
template <class IsShared, class Differs>
NodeSelection select_changed(const Topology& before, const Topology& after, IsShared is_shared,
                             Differs differs) {
  const TopologyDifference difference(before.revisions(), after);
  std::vector<PortIndex> ports = changed_ports(before, after, difference);
  const auto compare = [&](PortIndex was, PortIndex port) {
    if (differs(was, port)) ports.push_back(port);
  };
  if (difference.renumbers()) {
    for (const auto [earlier, later, count] : difference.runs()) {
      for (PortIndex offset = 0; offset < count; ++offset)
        compare(earlier + offset, later + offset);
    }
  } else {
    for_each_unshared(after.ports().size(), is_shared,
                      [&](PortIndex port) { compare(port, port); });
    for (const NodeIndex node : difference.lost()) ports.push_back(after.node(node).first_port);
  }
  return nodes_at(after, ports);
}

/// Whether a table by index that was made for one topology lines up with the other.
bool have_same_indices(const Topology& a, const Topology& b);

/// The nodes at which such a table has to be revised. Nothing if it does not line up.
std::optional<NodeSelection> changes_in_place(const Topology& before, const Topology& after);

}  // namespace weft
