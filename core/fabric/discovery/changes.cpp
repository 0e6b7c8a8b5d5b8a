#include "core/fabric/discovery/changes.hpp"

#include "core/fabric/topology/difference.hpp"
#include "core/fabric/topology/link_speed.hpp"

namespace weft {
namespace {

/// Lists the nodes and links of `from` that `to` does not have in the same spell of being up.
void find_missing(const Topology& from, const Topology& to, std::vector<NodeIndex>& nodes,
                  std::vector<PortIndex>& links) {
  const TopologyDifference difference(to.revisions(), from);
  const auto match = [&](PortIndex port) { return difference.earlier_port(port); };
  for (const NodeIndex node : difference.edited()) {
    if (difference.earlier(node) == no_node) nodes.push_back(node);
    for (const PortIndex index : from.node(node).ports()) {
      const Port& port = from.port(index);
      if (port.peer == no_port || port.peer < index) continue;
      const PortIndex near = match(index);
      const bool cabled = near != no_port && to.port(near).peer != no_port &&
                          to.port(near).peer == match(port.peer);
      // A link that waits in Init is only suspected of having been down.
      if (!cabled ||
          (to.port(near).since != port.since && to.port(near).info.state != port.info.state))
        links.push_back(index);
    }
  }
}

bool same_port_state(const Port& a, const Port& b) {
  return a.peer == b.peer && a.guid == b.guid && a.since == b.since && a.seen == b.seen &&
         a.avoided == b.avoided && same_settings(a.info, b.info);
}

/// Whether both have the same nodes in the same state, and `same` holds for their ports.
template <class Same>
bool same_nodes(const Topology& a, const Topology& b, Same same) {
  const TopologyDifference difference(a.revisions(), b);
  return difference.has_same_nodes() &&
         std::ranges::all_of(difference.edited(), [&](NodeIndex node) {
           return same_state(a.node(node), b.node(node)) &&
                  std::ranges::all_of(b.node(node).ports(), same);
         });
}

/// Whether a port is a switch's, and leads to another switch or carries nothing.
bool serves_no_end_port(const Topology& topology, PortIndex index) {
  const Port& port = topology.port(index);
  if (port.number == 0 || !topology.node_of(index).is_switch()) return false;
  return port.peer == no_port ? port.info.state != PortState::active
                              : topology.node_of(port.peer).is_switch();
}

}  // namespace

bool same_settings(PortInfo a, PortInfo b) {
  for (PortInfo* info : {&a, &b}) {
    info->local_port = 0;
    info->m_key_violations = info->p_key_violations = info->q_key_violations = 0;
    info->client_reregister = 0;
  }
  return same_bytes(a, b);
}

bool same_state(const Topology& a, const Topology& b) {
  return same_nodes(a, b,
                    [&](PortIndex port) { return same_port_state(a.port(port), b.port(port)); });
}

bool differ_only_between_switches(const Topology& a, const Topology& b) {
  return same_nodes(a, b, [&](PortIndex port) {
    return (serves_no_end_port(a, port) && serves_no_end_port(b, port)) ||
           same_port_state(a.port(port), b.port(port));
  });
}

bool lacks_only_hosts(const Topology& before, const Topology& after) {
  const TopologyDifference difference(before.revisions(), after);
  const auto is_cabled_as_before = [&](PortIndex index) {
    const Port& port = after.port(index);
    const Port& was = before.port(difference.earlier_port(index));
    if (port.peer == no_port) {
      return was.peer == no_port || (!before.node_of(was.peer).is_switch() &&
                                     same_port(before, was.peer, after) == no_port);
    }
    return was.peer != no_port && difference.earlier_port(port.peer) == was.peer &&
           same_rate(port.info, was.info);
  };
  return std::ranges::all_of(difference.edited(), [&](NodeIndex node) {
    const NodeIndex was = difference.earlier(node);
    return was != no_node && before.node(was).label() == after.node(node).label() &&
           std::ranges::all_of(after.node(node).ports(), is_cabled_as_before);
  });
}

PortIndex same_port(const Topology& topology, PortIndex port, const Topology& other) {
  const NodeIndex node = other.find_node(topology.node_of(port).guid());
  const PortNumber number = topology.port(port).number;
  if (node == no_node || number > other.node(node).info.port_count) return no_port;
  return other.node(node).port(number);
}

TopologyChanges compare(const Topology& before, const Topology& after) {
  TopologyChanges changes;
  find_missing(before, after, changes.lost_nodes, changes.lost_links);
  find_missing(after, before, changes.found_nodes, changes.found_links);
  const TopologyDifference difference(before.revisions(), after);
  for (const NodeIndex node : difference.edited()) {
    const NodeIndex old = difference.earlier(node);
    if (old != no_node && before.node(old).description != after.node(node).description)
      changes.renamed_nodes.push_back(node);
  }
  return changes;
}

}  // namespace weft
