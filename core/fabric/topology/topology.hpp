#pragma once

#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/fabric/mad/node_attributes.hpp"
#include "core/fabric/mad/port_info.hpp"
#include "core/fabric/mad/smp.hpp"
#include "core/fabric/topology/guid_index.hpp"

namespace weft {

/// Indices into one `Topology`. They can differ between snapshots; GUIDs do not.
using NodeIndex = std::uint32_t;
using PortIndex = std::uint32_t;

inline constexpr NodeIndex no_node = std::numeric_limits<NodeIndex>::max();
inline constexpr PortIndex no_port = std::numeric_limits<PortIndex>::max();

struct Node {
  NodeInfo info{};
  /// All zero unless the node is a switch.
  SwitchInfo switch_info{};
  /// Anyone's bytes: show it through `Topology::name` or `printable`.
  std::string description;
  /// The name that the site's node name map gives it, if any.
  std::string alias;
  /// The index of port 0. Ports 0 to `info.port_count` follow each other.
  PortIndex first_port = no_port;
  /// The sweep since which the node is known to have kept its tables.
  Generation since = 0;

  Guid guid() const { return info.node_guid; }
  /// What people call it: its alias, or else its description.
  const std::string& label() const { return alias.empty() ? description : alias; }
  bool is_switch() const { return info.type == NodeType::switch_node; }
  PortIndex port(PortNumber number) const { return first_port + number; }
  /// Ports 0 to `info.port_count`. Port 0 of an adapter or a router is a placeholder, never seen.
  auto ports() const { return std::views::iota(first_port, first_port + info.port_count + 1U); }
};

struct Port {
  NodeIndex node = no_node;
  /// The other end of the cable, if both ends were seen.
  PortIndex peer = no_port;
  /// A switch's ports all have the GUID of its port 0.
  Guid guid{};
  /// The sweep since which the link is known to have stayed up, and the port its tables.
  Generation since = 0;
  PortNumber number = 0;
  /// Whether `info` was read. An adapter's port that the SM has no way to is never seen.
  bool seen = false;
  /// SMPs that left by this port went unanswered, so they take another way if there is one.
  bool avoided = false;
  PortInfo info{};
};

/// A node's place in a topology, and a number that is new whenever it or a port of it is edited.
struct NodeRevision {
  Guid guid;
  std::uint64_t number;
  PortIndex first_port;
  PortNumber port_count;
  /// The node has gone, and its indices are kept for its return. Its ports count as never seen.
  bool is_gone = false;
};

/// By node index.
using NodeRevisions = SharedArray<NodeRevision>;

/// The nodes and cables that one sweep saw, and how SMPs reach them. It never changes once shared.
/// A copy shares all nodes and ports with its original, but those that it gives out for editing.
class Topology {
 public:
  /// Adds a node with unseen ports. It takes the place of any other with its GUID in `find_node`.
  /// One that has gone gets its indices back.
  NodeIndex add_node(const NodeInfo& info);
  /// Cables two ports to each other.
  void connect(PortIndex a, PortIndex b);
  /// Takes the cable, if any, out of a port and its peer. An adapter's port loses its route with
  /// it.
  void disconnect(PortIndex index);
  /// The part that SMPs can reach from `sm_port`, with nodes in the order of their GUIDs, so that
  /// nothing depends on the order of discovery. Only this result can find and list end ports.
  Topology reachable_from(PortIndex sm_port) const;
  /// The same for an edited copy of `before`, which came from either function. Unless a node is
  /// new, all keep their indices, so that tables by index can be shared with those of `before`.
  Topology reachable_after(const Topology& before) const;

  /// One more than the highest node index, for arrays by node.
  std::size_t node_limit() const { return nodes_.size(); }
  /// These three leave out the nodes that have gone.
  std::span<const NodeIndex> node_indices() const { return present_; }
  std::span<const NodeIndex> switches() const { return switches_; }
  auto nodes() const {
    return node_indices() |
           std::views::transform([this](NodeIndex index) -> const Node& { return nodes_[index]; });
  }
  const SharedArray<Port>& ports() const { return ports_; }
  const Node& node(NodeIndex index) const { return nodes_[index]; }
  Node& node(NodeIndex index);
  const Port& port(PortIndex index) const { return ports_[index]; }
  Port& port(PortIndex index);
  /// See `TopologyDifference`.
  const NodeRevisions& revisions() const { return revisions_; }
  const Node& node_of(PortIndex index) const { return nodes_[ports_[index].node]; }
  auto port_indices() const { return std::views::iota(PortIndex{0}, PortIndex(ports_.size())); }

  /// The end port on which the SM runs.
  PortIndex sm_port() const { return sm_port_; }
  /// The node with this GUID, or `no_node`.
  NodeIndex find_node(Guid guid) const {
    const NodeIndex node = nodes_by_guid_.find(guid);
    return node == no_node || revisions_[node].is_gone ? no_node : node;
  }
  /// The end port with this port GUID, or `no_port`.
  PortIndex find_end_port(Guid guid) const { return end_ports_by_guid_.find(guid); }
  /// All end ports, in order.
  std::span<const PortIndex> end_ports() const { return end_ports_; }
  std::size_t cable_count() const { return cabled_ports_ / 2; }
  /// The ports that have a cable and are not Active, or are up without a known cable. In order.
  std::vector<PortIndex> unsettled_ports() const;
  /// Lets `unsettled_ports` pass over the nodes that have none now, until they are edited again.
  void note_settled_nodes();

  /// An end port has a GUID and LIDs: a seen port of an adapter or a router, or a switch's port 0.
  bool is_end_port(PortIndex index) const {
    return ports_[index].seen && node_of(index).is_switch() == (ports_[index].number == 0);
  }
  /// The end port that speaks for a port: itself, or port 0 on a switch.
  PortIndex end_port_of(PortIndex index) const {
    return node_of(index).is_switch() ? node_of(index).first_port : index;
  }
  /// Whether the port has every `capability` bit in `bits`.
  bool has_capability(PortIndex index, std::uint32_t bits) const {
    return (ports_[end_port_of(index)].info.capability_mask & bits) == bits;
  }
  /// Whether the port has every `capability2` bit in `bits`.
  bool has_capability2(PortIndex index, std::uint16_t bits) const {
    return has_capability(index, capability::mask2) &&
           (ports_[end_port_of(index)].info.capability_mask2 & bits) == bits;
  }

  /// The way to a reachable port's agent. An adapter's port is reached through its own cable.
  DirectedRoute route_to(PortIndex index) const;
  /// The port by which SMPs for this port leave the node before it; `no_port` if unreachable.
  PortIndex last_hop(PortIndex index) const { return arrivals_[end_port_of(index)]; }
  /// Finds the shortest routes from `sm_port` afresh.
  void trace_routes(PortIndex sm_port);
  /// Lets SMPs reach the far end of a new cable through it, unless they have a way already.
  void extend_route(PortIndex exit);

  /// `"description" (0xGUID)`, safe to print.
  std::string name(NodeIndex index) const;
  /// `"description" (0xGUID) port N`, safe to print.
  std::string port_name(PortIndex index) const;

 private:
  void note_edit(NodeIndex index);
  bool is_unsettled(PortIndex index) const;

  // reach.cpp
  /// For each end port, the port by which SMPs leave the node before it. `no_port` if unreachable.
  std::vector<PortIndex> find_arrivals(PortIndex sm_port) const;
  /// Takes the arrivals of `before` as far as a port goes. False if they have to be found afresh.
  bool carry_arrival(const Topology& before, PortIndex index);
  void drop_unreached(NodeIndex index);
  /// Enters a port in the lists of end ports and cables, in which it is as `before` has it.
  void index_port(const Topology* before, PortIndex index);

  SharedArray<Node> nodes_;
  SharedArray<Port> ports_;
  NodeRevisions revisions_;
  std::vector<NodeIndex> present_;
  std::vector<NodeIndex> switches_;
  /// By node: it is known to have no unsettled port.
  std::vector<bool> settled_;
  GuidIndex nodes_by_guid_;
  GuidIndex end_ports_by_guid_;
  std::vector<PortIndex> end_ports_;
  SharedArray<PortIndex> arrivals_;
  std::size_t cabled_ports_ = 0;
  PortIndex sm_port_ = no_port;
};

}  // namespace weft
