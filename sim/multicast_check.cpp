#include "sim/multicast_check.hpp"

#include <set>

#include "sim/forwarding.hpp"

namespace weft::sim {
namespace {

/// One multicast LID's entries: for each switch that has one, its output ports.
using Tree = std::map<NodeIndex, std::vector<PortIndex>>;

std::map<Lid, Tree> read_trees(const Fabric& fabric, std::span<const NodeIndex> switches) {
  std::map<Lid, Tree> trees;
  for (const NodeIndex node : switches) {
    const Device& device = fabric.device(node);
    const std::size_t masks = device.multicast.written().size();
    for (unsigned entry = 0; device.multicast_index(entry, 0) < masks; ++entry) {
      const Lid lid = first_multicast_lid + entry;
      for (const PortNumber number : device.multicast_ports(lid))
        trees[lid][node].push_back(device.port(number));
    }
  }
  return trees;
}

class TreeCheck {
 public:
  TreeCheck(const Fabric& fabric, const Tree& tree, std::optional<Sl> sl, ChannelGraph& graph)
      : fabric_(fabric), tree_(tree), sl_(sl), graph_(graph) {}

  /// What is wrong with the tree; empty if nothing is.
  std::string judge(std::vector<PortIndex>& receivers) {
    std::string fault;
    for (const auto& [node, outputs] : tree_) {
      for (const PortIndex output : outputs) {
        const DevicePort& port = fabric_.port(output);
        if (port.number != 0 && !(port.is_active() && fabric_.port(port.peer).is_active())) {
          fault = fmt::format("uses {}, whose link is not Active", fabric_.port_name(output));
        } else if (port.number == 0 || fabric_.is_end_port(port.peer)) {
          receivers.push_back(port.number == 0 ? output : port.peer);
          entries_.try_emplace(node, output);
        }
      }
    }
    for (auto entry = entries_.begin(); fault.empty() && entry != entries_.end(); ++entry)
      fault = flood(entry->second);
    return fault;
  }

 private:
  /// Follows every copy of a packet that enters a switch by `start`.
  std::string flood(PortIndex start) {
    std::set<NodeIndex> reached{fabric_.port(start).node};
    std::vector<std::pair<PortIndex, Channel>> copies{{start, {}}};
    while (!copies.empty()) {
      const auto [input, came_by] = copies.back();
      copies.pop_back();
      const auto outputs = tree_.find(fabric_.port(input).node);
      if (outputs == tree_.end()) continue;
      for (const PortIndex output : outputs->second) {
        const PortIndex peer = fabric_.port(output).peer;
        if (output == input || peer == no_port || fabric_.is_end_port(peer)) continue;
        if (!reached.insert(fabric_.port(peer).node).second)
          return fmt::format("has a cycle through {}", fabric_.port_name(output));
        const auto vl =
            outgoing_vl(fabric_, output, fabric_.port(input).number, sl_.value_or(Sl{}));
        if (sl_ && !vl) return fmt::format("is dropped at {}", fabric_.port_name(output));
        const Channel channel{output, vl.value_or(Vl{})};
        if (sl_ && came_by.port != no_port) graph_.add(came_by, channel);
        copies.emplace_back(peer, channel);
      }
    }
    for (const auto& [node, entry] : entries_) {
      if (!reached.contains(node))
        return fmt::format("does not lead from {} to {}", fabric_.port_name(start),
                           fabric_.port_name(entry));
    }
    return {};
  }

  const Fabric& fabric_;
  const Tree& tree_;
  std::optional<Sl> sl_;
  ChannelGraph& graph_;
  /// For each switch with receivers, the port of one of them.
  std::map<NodeIndex, PortIndex> entries_;
};

}  // namespace

void check_multicast(const Fabric& fabric, std::span<const NodeIndex> switches,
                     std::optional<Sl> sl, ChannelGraph& graph, CheckReport& report) {
  for (const auto& [lid, tree] : read_trees(fabric, switches)) {
    const std::string fault = TreeCheck(fabric, tree, sl, graph).judge(report.receivers[lid]);
    if (!fault.empty() && ++report.unsound_trees <= CheckReport::most_listed)
      report.unsound.push_back(fmt::format("the tree of MLID 0x{:04x} {}", raw(lid), fault));
  }
}

}  // namespace weft::sim
