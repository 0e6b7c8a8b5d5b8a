#include "core/inspect/cabling/matching.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/fabric/topology/topology_file.hpp"
#include "core/inspect/inventory/descriptions.hpp"

namespace weft {
namespace {

std::string name_key(std::string_view name) {
  return boost::to_lower_copy(short_name(trimmed(name)));
}

class Matcher {
 public:
  Matcher(const Cabling& cabling, const Topology& topology)
      : cabling_(cabling),
        topology_(topology),
        matches_(cabling.devices.size()),
        taken_(topology.node_limit()),
        far_ends_(cabling.devices.size()) {
    for (const NodeIndex node : topology.node_indices())
      taken_[node] = is_aggregation_node(topology, node);
    for (const auto& [ends, speed] : cabling.cables) {
      far_ends_[ends[0].device].push_back(ends[1]);
      far_ends_[ends[1].device].push_back(ends[0]);
    }
  }

  std::vector<DeviceMatch> match() && {
    match_each([&](std::uint32_t device) {
      return is_given_name(cabling_.devices[device].name) ? by_node_guid(device) : no_node;
    });
    match_each([&](std::uint32_t device) { return by_port_guid(device); });
    match_each([&](std::uint32_t device) { return by_node_guid(device); });
    index_names();
    match_each([&](std::uint32_t device) { return by_name(device); });
    match_by_place(true);
    match_each([&](std::uint32_t device) { return by_server(device); });
    match_by_place(false);
    return std::move(matches_);
  }

 private:
  /// Whether it found any.
  template <class Find>
  bool match_each(Find find) {
    bool found = false;
    for (std::uint32_t index = 0; index < matches_.size(); ++index) {
      const NodeIndex node = matches_[index].node == no_node ? find(index) : no_node;
      if (node == no_node) continue;
      const Cabling::Device& device = cabling_.devices[index];
      const Guid guid = topology_.node(node).guid();
      const bool is_same = device.guid == Guid{} || is_made_up(guid)
                               ? has_name(device, node)
                               : device.guid == guid || by_port_guid(index) == node;
      matches_[index] = {node, !is_same};
      taken_[node] = true;
      found = true;
    }
    return found;
  }

  /// Each match may place the devices behind it.
  void match_by_place(bool needs_name) {
    while (match_each([&](std::uint32_t device) { return by_place(device, needs_name); })) {
    }
  }

  NodeIndex by_port_guid(std::uint32_t index) const {
    const Cabling::Device& device = cabling_.devices[index];
    for (const Guid guid : device.is_switch ? std::span(&device.guid, 1) : device.port_guids) {
      const PortIndex port = guid == Guid{} ? no_port : topology_.find_end_port(guid);
      if (port != no_port && topology_.node_of(port).is_switch() == device.is_switch)
        return topology_.port(port).node;
    }
    return no_node;
  }

  /// Some captures give only a guess of an adapter's node GUID, so its name must agree too.
  NodeIndex by_node_guid(std::uint32_t index) const {
    const Cabling::Device& device = cabling_.devices[index];
    const NodeIndex node = device.guid == Guid{} ? no_node : topology_.find_node(device.guid);
    return could_be(device, node) && (device.is_switch || has_name(device, node)) ? node : no_node;
  }

  void index_names() {
    for (const NodeIndex index : topology_.node_indices()) {
      if (taken_[index]) continue;
      const Node& node = topology_.node(index);
      named_[name_key(node.description)].insert(index);
      named_[name_key(node.label())].insert(index);
      if (!node.is_switch()) servers_[name_key(server_name(node))].insert(index);
    }
    for (std::uint32_t index = 0; index < matches_.size(); ++index) {
      if (matches_[index].node == no_node) ++wanted_[name_key(cabling_.devices[index].name)];
    }
  }

  NodeIndex by_name(std::uint32_t index) {
    const Cabling::Device& device = cabling_.devices[index];
    const std::string key = name_key(device.name);
    const std::set<NodeIndex>& nodes = named_[key];
    if (nodes.size() != 1 || wanted_[key] != 1 || taken_[*nodes.begin()]) return no_node;
    const bool is_it =
        device.guid == Guid{} || (is_given_name(device.name) && could_be(device, *nodes.begin()));
    return is_it ? *nodes.begin() : no_node;
  }

  /// An NDT file names a host's interface, and the fabric its RDMA device.
  NodeIndex by_server(std::uint32_t index) {
    const Cabling::Device& device = cabling_.devices[index];
    const std::string_view server = server_name(device.name);
    if (device.guid != Guid{} || server.empty()) return no_node;
    const std::set<NodeIndex>& nodes = servers_[name_key(server)];
    const auto free = std::ranges::find_if(nodes, [&](NodeIndex node) { return !taken_[node]; });
    return free == nodes.end() ? no_node : *free;
  }

  /// The node to which most of the ports lead that should lead to the device.
  NodeIndex by_place(std::uint32_t index, bool needs_name) const {
    const Cabling::Device& device = cabling_.devices[index];
    std::map<NodeIndex, std::size_t> votes;
    std::size_t cabled = 0;
    for (const auto& [far_device, number] : far_ends_[index]) {
      const NodeIndex far = matches_[far_device].node;
      if (far == no_node || number > topology_.node(far).info.port_count) continue;
      const PortIndex peer =
          topology_.port(topology_.node(far).port(std::max<PortNumber>(number, 1))).peer;
      if (peer == no_port) continue;
      ++cabled;
      ++votes[topology_.port(peer).node];
    }
    for (const auto& [node, count] : votes) {
      if (2 * count <= cabled || (needs_name && !has_name(device, node))) continue;
      // Without GUIDs, each port of an adapter looks like a device of its own.
      const bool is_other_port =
          needs_name && device.guid == Guid{} && !device.is_switch && has_several_links(node);
      if (could_be(device, node) || is_other_port) return node;
    }
    return no_node;
  }

  bool has_several_links(NodeIndex node) const {
    const auto is_cabled = [&](PortIndex port) { return topology_.port(port).peer != no_port; };
    return std::ranges::count_if(topology_.node(node).ports(), is_cabled) > 1;
  }

  bool could_be(const Cabling::Device& device, NodeIndex node) const {
    return node != no_node && !taken_[node] && topology_.node(node).is_switch() == device.is_switch;
  }

  bool has_name(const Cabling::Device& device, NodeIndex index) const {
    const Node& node = topology_.node(index);
    const auto is_named = [&](std::string_view name) {
      return name == device.name || name_key(name) == name_key(device.name);
    };
    if (is_named(node.label()) || is_named(node.description)) return true;
    return device.guid == Guid{} && !node.is_switch() && !server_name(node).empty() &&
           equal_ignoring_case(server_name(device.name), server_name(node));
  }

  const Cabling& cabling_;
  const Topology& topology_;
  std::vector<DeviceMatch> matches_;
  std::vector<bool> taken_;
  /// By device: the other ends of its cables.
  std::vector<std::vector<Cabling::End>> far_ends_;
  /// The nodes that no GUID has matched, and how many such devices have each name.
  std::unordered_map<std::string, std::set<NodeIndex>> named_;
  std::unordered_map<std::string, std::set<NodeIndex>> servers_;
  std::unordered_map<std::string, unsigned> wanted_;
};

}  // namespace

std::vector<DeviceMatch> match_devices(const Cabling& cabling, const Topology& topology) {
  return Matcher(cabling, topology).match();
}

}  // namespace weft
