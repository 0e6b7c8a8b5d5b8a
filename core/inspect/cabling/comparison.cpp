#include "core/inspect/cabling/comparison.hpp"

#include "core/base/text.hpp"
#include "core/fabric/discovery/losses.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/stages/partitions/partition_config.hpp"

namespace weft {
namespace {

class Comparer {
 public:
  Comparer(const Cabling& expected, const SwitchTiers& tiers, const Drains& drains,
           const PartitionConfig* partitions)
      : expected_(expected),
        topology_(tiers.graph.topology()),
        tiers_(tiers),
        drains_(drains),
        partitions_(partitions),
        result_{.matches = match_devices(expected, topology_)},
        wanted_peers_(topology_.ports().size(), no_port),
        explained_(topology_.ports().size()),
        is_known_(topology_.node_limit()) {
    result_.as_expected.resize(topology_.ports().size());
    for (const DeviceMatch& match : result_.matches) {
      if (match.node != no_node) is_known_[match.node] = true;
    }
  }

  Comparison compare() && {
    sort_cables();
    find_replacements();
    std::erase_if(wrong_, [&](const Wrong& cable) { return report_swap(cable); });
    // The lower end is the one that stays: a host is more often moved than a switch's port.
    for (const std::size_t side : {0, 1})
      std::erase_if(wrong_, [&](const Wrong& cable) { return report_move(cable, side); });
    report_missing();
    report_unexpected();
    return std::move(result_);
  }

 private:
  using Kind = Finding::Kind;
  using Site = Finding::Site;

  /// An expected cable that is not there, with its lower end first.
  struct Wrong {
    std::array<Cabling::End, 2> ends;
    /// `no_port` where the device is absent.
    std::array<PortIndex, 2> ports;
  };

  PortIndex peer_of(PortIndex port) const {
    return port == no_port ? no_port : topology_.port(port).peer;
  }
  std::string name(PortIndex port) const { return brief_port_name(topology_, port); }

  PortIndex port_at(Cabling::End end, PortIndex wanted_peer = no_port) const {
    const NodeIndex index = result_.matches[end.device].node;
    if (index == no_node || end.port > topology_.node(index).info.port_count) return no_port;
    const Node& node = topology_.node(index);
    if (end.port != 0) return node.port(end.port);
    PortIndex cabled = no_port;
    for (const PortIndex port : node.ports()) {
      if (peer_of(port) != no_port && (cabled == no_port || peer_of(port) == wanted_peer))
        cabled = port;
    }
    return cabled;
  }

  Site site_of(Cabling::End end, PortIndex port) const {
    if (port != no_port) return Site::of_port(topology_, port);
    const Cabling::Device& device = expected_.devices[end.device];
    return {device.name, device.guid, end.port == 0 ? std::nullopt : std::optional(end.port)};
  }

  unsigned height_of(Cabling::End end) const {
    const NodeIndex node = result_.matches[end.device].node;
    if (!expected_.devices[end.device].is_switch) return 0;
    return 1 + (node == no_node ? 0 : tiers_.of(node).value_or(0));
  }

  void explain(PortIndex port) {
    if (peer_of(port) != no_port) explained_[port] = explained_[peer_of(port)] = true;
  }

  void sort_cables() {
    for (const Cabling::End end : expected_.unjudged) explain(port_at(end));
    for (const Cabling::Cable& cable : expected_.cables) {
      auto [low, high] = cable.ends;
      if (height_of(low) > height_of(high)) std::swap(low, high);
      const PortIndex upper = port_at(high);
      const PortIndex lower = port_at(low, upper);
      if (lower != no_port && upper != no_port) {
        wanted_peers_[lower] = upper;
        wanted_peers_[upper] = lower;
      }
      if (upper != no_port && peer_of(lower) == upper) {
        result_.as_expected[lower] = result_.as_expected[upper] = &cable;
        explain(lower);
      } else {
        wrong_.push_back({{low, high}, {lower, upper}});
      }
    }
  }

  /// The partitions that name the old device's ports and not the new one's.
  std::vector<std::string> partitions_lost(const Cabling::Device& old, const Node& node) const {
    std::vector<std::string> names;
    if (partitions_ == nullptr) return names;
    for (const Partition& partition : partitions_->partitions) {
      const auto has = [&](Guid guid) {
        return guid != Guid{} &&
               std::ranges::count(partition.members, guid, &PartitionMember::guid) > 0;
      };
      const auto has_port = [&](PortIndex port) { return has(topology_.port(port).guid); };
      if ((has(old.guid) || std::ranges::any_of(old.port_guids, has)) &&
          std::ranges::none_of(node.ports(), has_port))
        names.push_back(printable(partition.name));
    }
    return names;
  }

  void find_replacements() {
    for (std::size_t index = 0; index < expected_.devices.size(); ++index) {
      const auto [node, is_replacement] = result_.matches[index];
      if (!is_replacement) continue;
      const Cabling::Device& old = expected_.devices[index];
      Finding& finding = add(Kind::replaced);
      finding.expected = {{old.name, old.guid}};
      finding.found = {Site::of_node(topology_, node)};
      finding.text = fmt::format("{} replaces \"{}\"{}", topology_.name(node), printable(old.name),
                                 old.guid == Guid{} ? "" : fmt::format(" ({})", old.guid));
      finding.advice = "if that is intended, update the expected cabling";
      const auto lost = partitions_lost(old, topology_.node(node));
      if (lost.empty()) continue;
      finding.text += fmt::format(", which was in partition{} {}", lost.size() > 1 ? "s" : "",
                                  fmt::join(lost, ", "));
      std::vector<Guid> guids;
      for (const PortIndex port : topology_.node(node).ports()) {
        if (topology_.is_end_port(port)) guids.push_back(topology_.port(port).guid);
      }
      finding.advice = fmt::format("put its port GUID {} in the partition file, and reload",
                                   fmt::join(guids, ", "));
    }
  }

  bool report_swap(const Wrong& cable) {
    const auto [lower, upper] = cable.ports;
    const PortIndex other_upper = peer_of(lower);
    const PortIndex other_lower = peer_of(upper);
    if (other_upper == no_port || other_lower == no_port ||
        wanted_peers_[other_lower] != other_upper)
      return false;
    // It has been reported with the other cable.
    if (explained_[lower]) return true;
    Finding& finding = add(Kind::swapped);
    for (const PortIndex port : {lower, upper, other_lower, other_upper})
      finding.expected.push_back(Site::of_port(topology_, port));
    for (const PortIndex port : {lower, other_lower}) {
      finding.add_link(topology_, port);
      explain(port);
    }
    finding.text = fmt::format("{} and {} are swapped: they are cabled to {} and {}", name(lower),
                               name(other_lower), name(other_upper), name(upper));
    finding.advice = fmt::format("exchange the plugs at {} and {}", name(other_upper), name(upper));
    return true;
  }

  bool report_move(const Wrong& cable, std::size_t side) {
    const PortIndex stays = cable.ports[side];
    if (peer_of(stays) == no_port || explained_[stays] || cable.ports[1 - side] == no_port)
      return false;
    const std::string wanted = name(cable.ports[1 - side]);
    Finding& finding = add(Kind::moved);
    finding.expected = {Site::of_port(topology_, stays),
                        Site::of_port(topology_, cable.ports[1 - side])};
    finding.add_link(topology_, stays);
    finding.text =
        fmt::format("{} is cabled to {}, and not to {}", name(stays), name(peer_of(stays)), wanted);
    finding.advice = fmt::format("move the plug from {} to {}", name(peer_of(stays)), wanted);
    explain(stays);
    return true;
  }

  bool is_excused(const Wrong& cable) const {
    const auto is_drained = [&](Cabling::End end) {
      return drains_.switches.contains(expected_.devices[end.device].guid);
    };
    const auto is_out_of_use = [&](PortIndex port) {
      return port != no_port && (leads_to_silence(topology_, port) ||
                                 drains_.switches.contains(topology_.node_of(port).guid()) ||
                                 drains_.names(PortId::of(topology_.port(port))));
    };
    return std::ranges::any_of(cable.ends, is_drained) ||
           std::ranges::any_of(cable.ports, is_out_of_use);
  }

  void report_missing() {
    std::map<std::uint32_t, std::size_t> absent_switches;
    for (const Wrong& cable : wrong_) {
      const auto is_absent = [&](Cabling::End end) {
        return result_.matches[end.device].node == no_node;
      };
      if (std::ranges::all_of(cable.ends, is_absent) || is_excused(cable)) continue;
      const auto* const absent = std::ranges::find_if(cable.ends, is_absent);
      if (absent != cable.ends.end() && expected_.devices[absent->device].is_switch) {
        ++absent_switches[absent->device];
        continue;
      }
      Finding& finding = add(Kind::missing);
      finding.expected = {site_of(cable.ends[0], cable.ports[0]),
                          site_of(cable.ends[1], cable.ports[1])};
      finding.text = fmt::format("there is no link from {} to {}", finding.expected[0].brief(),
                                 finding.expected[1].brief());
      finding.concerns_host = !expected_.devices[cable.ends[0].device].is_switch;
      finding.advice = absent == cable.ends.end() ? "plug the cable in, or replace it"
                                                  : "check that the host is on, and its cable";
    }
    for (const auto& [index, cables] : absent_switches) {
      Finding& finding = add(Kind::missing);
      finding.expected = {{expected_.devices[index].name, expected_.devices[index].guid}};
      finding.text = fmt::format("the switch {} is missing, with {} and whatever is behind it",
                                 finding.expected[0].brief(), counted(cables, "link"));
      finding.advice = "check its power";
    }
  }

  void report_unexpected() {
    // A file may list only the cables between switches.
    const bool lists_hosts = !std::ranges::all_of(expected_.devices, &Cabling::Device::is_switch);
    std::map<NodeIndex, std::vector<PortIndex>> new_switches;
    for (const PortIndex port : topology_.port_indices()) {
      const PortIndex peer = peer_of(port);
      if (peer == no_port || peer < port || explained_[port]) continue;
      const std::array nodes{topology_.port(port).node, topology_.port(peer).node};
      const auto is_switch = [&](NodeIndex node) { return topology_.node(node).is_switch(); };
      if (is_aggregation_node(topology_, nodes[0]) || is_aggregation_node(topology_, nodes[1]))
        continue;
      result_.new_links.push_back(port);
      if ((!is_known_[nodes[0]] && !is_known_[nodes[1]]) ||
          (!lists_hosts && !std::ranges::all_of(nodes, is_switch)))
        continue;
      const NodeIndex stranger = is_known_[nodes[0]] ? nodes[1] : nodes[0];
      if (!is_known_[stranger] && is_switch(stranger)) {
        new_switches[stranger].push_back(port);
        continue;
      }
      Finding& finding = add(Kind::unexpected);
      finding.add_link(topology_, port);
      finding.text = fmt::format("no cable is expected from {} to {}", name(port), name(peer));
      finding.advice = "pull it, or update the expected cabling";
    }
    for (auto& [node, links] : new_switches) {
      Finding& finding = add(Kind::unexpected);
      finding.found = {Site::of_node(topology_, node)};
      finding.text = fmt::format("the switch {} is not expected, nor its {}",
                                 brief_name(topology_, node), counted(links.size(), "link"));
      finding.advice = "disconnect it, or update the expected cabling";
      finding.links = std::move(links);
    }
  }

  Finding& add(Kind kind) { return result_.findings.emplace_back(Finding{kind}); }

  const Cabling& expected_;
  const Topology& topology_;
  const SwitchTiers& tiers_;
  const Drains& drains_;
  const PartitionConfig* partitions_;
  Comparison result_;
  std::vector<Wrong> wrong_;
  /// By port.
  std::vector<PortIndex> wanted_peers_;
  std::vector<bool> explained_;
  /// By node: whether it stands for an expected device.
  std::vector<bool> is_known_;
};

}  // namespace

Comparison compare_cabling(const Cabling& expected, const SwitchTiers& tiers, const Drains& drains,
                           const PartitionConfig* partitions) {
  return Comparer(expected, tiers, drains, partitions).compare();
}

}  // namespace weft
