#include "core/fabric/topology/topology.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/text.hpp"

namespace weft {
namespace {

/// Unique among all topologies, so that two copies which are edited apart never look alike.
std::uint64_t next_revision() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

void insert_sorted(std::vector<NodeIndex>& indices, NodeIndex index) {
  indices.insert(std::ranges::upper_bound(indices, index), index);
}

}  // namespace

NodeIndex Topology::add_node(const NodeInfo& info) {
  NodeIndex index = nodes_by_guid_.find(info.node_guid);
  if (index == no_node || !revisions_[index].is_gone ||
      revisions_[index].port_count != info.port_count) {
    index = nodes_.size();
    nodes_.push_back({.first_port = PortIndex(ports_.size())});
    revisions_.push_back({info.node_guid, 0, PortIndex(ports_.size()), info.port_count});
    for (unsigned number = 0; number <= info.port_count; ++number) {
      ports_.push_back({.node = index, .number = static_cast<PortNumber>(number)});
      arrivals_.push_back(no_port);
    }
    nodes_by_guid_.assign(info.node_guid, index);
    settled_.push_back(false);
  }
  Node& added = node(index);
  added.info = info;
  revisions_.edit(index).is_gone = false;
  insert_sorted(present_, index);
  if (!added.is_switch()) return index;
  insert_sorted(switches_, index);
  for (const PortIndex port : added.ports()) ports_.edit(port).guid = info.port_guid;
  return index;
}

void Topology::note_edit(NodeIndex index) {
  revisions_.edit(index).number = next_revision();
  settled_[index] = false;
}

Node& Topology::node(NodeIndex index) {
  note_edit(index);
  return nodes_.edit(index);
}

Port& Topology::port(PortIndex index) {
  note_edit(ports_[index].node);
  return ports_.edit(index);
}

void Topology::connect(PortIndex a, PortIndex b) {
  port(a).peer = b;
  port(b).peer = a;
}

void Topology::disconnect(PortIndex index) {
  const PortIndex peer = std::exchange(port(index).peer, no_port);
  if (peer == no_port) return;
  port(peer).peer = no_port;
  for (const auto& [end, other] : {std::pair(index, peer), std::pair(peer, index)}) {
    if (arrivals_[end] == other) arrivals_.edit(end) = no_port;
  }
}

bool Topology::is_unsettled(PortIndex index) const {
  const Port& port = ports_[index];
  return port.peer == no_port ? port.number != 0 && port.info.state >= PortState::init
                              : port.info.state != PortState::active;
}

std::vector<PortIndex> Topology::unsettled_ports() const {
  std::vector<PortIndex> found;
  for (const NodeIndex index : present_) {
    if (settled_[index]) continue;
    std::ranges::copy_if(nodes_[index].ports(), std::back_inserter(found),
                         [this](PortIndex port) { return is_unsettled(port); });
  }
  return found;
}

void Topology::note_settled_nodes() {
  for (const NodeIndex index : present_) {
    if (settled_[index]) continue;
    settled_[index] = std::ranges::none_of(nodes_[index].ports(),
                                           [this](PortIndex port) { return is_unsettled(port); });
  }
}

std::string Topology::name(NodeIndex index) const {
  return fmt::format("\"{}\" ({})", printable(nodes_[index].label()), nodes_[index].guid());
}

std::string Topology::port_name(PortIndex index) const {
  return fmt::format("{} port {}", name(ports_[index].node), ports_[index].number);
}

}  // namespace weft
