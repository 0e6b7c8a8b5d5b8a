#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/fabric/topology/subnet.hpp"
#include "core/stages/routing/lfts.hpp"

namespace weft {

/// A subnet as engines see it: switches, the usable links between them, and the LIDs at each.
class SwitchGraph {
 public:
  /// One direction of a cable between two different switches.
  struct Link {
    SwitchIndex from;
    SwitchIndex to;
    PortNumber port;       ///< On `from`.
    PortNumber peer_port;  ///< On `to`.

    bool operator==(const Link&) const = default;
  };

  /// An end port with LIDs.
  struct Endpoint {
    PortIndex end_port;  ///< `no_port` for an absent host.
    SwitchIndex home;
    LidRange lids;
    PortNumber port;  ///< The port of `home` that leads to it; 0 for the switch itself.

    bool is_host() const { return port != 0; }
    /// What the table of `home` has for its LIDs.
    PortNumber entry() const { return end_port == no_port ? no_route : port; }
  };

  /// `before` is the graph of a subnet with the same indices, which differs only at the nodes
  /// `changed`. The other switches are copied from it, and if no link differs both share them.
  explicit SwitchGraph(std::shared_ptr<const Subnet> subnet, const SwitchGraph* before = nullptr,
                       const NodeSelection& changed = {});

  const Subnet& subnet() const { return *subnet_; }
  const Topology& topology() const { return *subnet_->topology; }

  /// If so, both have the same switches and links, at the same indices and rates.
  bool shares_links_with(const SwitchGraph& other) const {
    return trunks_.first_link.shares_with(other.trunks_.first_link);
  }

  std::size_t size() const { return trunks_.nodes.size(); }
  auto switches() const { return std::views::iota(SwitchIndex{0}, SwitchIndex(size())); }
  NodeIndex node_index(SwitchIndex at) const { return trunks_.nodes[at]; }
  const Node& node(SwitchIndex at) const { return topology().node(trunks_.nodes[at]); }
  /// `no_switch` unless the node is a switch.
  SwitchIndex switch_of(NodeIndex node) const { return trunks_.switches[node]; }
  /// The switch that an end port belongs to or has a usable link to, else `no_switch`.
  SwitchIndex home_of(PortIndex end_port) const;

  /// All links, ordered by `from` and then by port.
  std::span<const Link> links() const { return trunks_.links.read(); }
  std::span<const Link> links(SwitchIndex from) const {
    return links().subspan(trunks_.first_link[from],
                           trunks_.first_link[from + 1] - trunks_.first_link[from]);
  }
  /// A link's place in `links()`, for arrays by link.
  std::uint32_t index_of(const Link& link) const { return &link - links().data(); }
  /// The index of a switch's first link. Those of its others follow.
  std::uint32_t first_link(SwitchIndex from) const { return trunks_.first_link[from]; }
  /// By port: the index of the link that leaves by it, or a number past all links.
  std::span<const std::uint32_t> links_by_port(SwitchIndex from) const {
    const std::uint32_t first = trunks_.first_port[from];
    return trunks_.link_by_port.read().subspan(first, trunks_.first_port[from + 1] - first);
  }
  /// The link that leaves by a port, or null.
  const Link* link_at(SwitchIndex from, PortNumber port) const {
    const auto indices = links_by_port(from);
    return port < indices.size() && indices[port] < links().size() ? &links()[indices[port]]
                                                                   : nullptr;
  }
  /// Whether there is only one island.
  bool is_connected() const { return trunks_.is_connected; }
  const Link& reverse(const Link& link) const { return *link_at(link.to, link.peer_port); }

  /// The rate at which a link has trained, by its index.
  std::uint32_t megabits(std::uint32_t link) const { return trunks_.megabits[link]; }
  /// What one route weighs on a link: `least_cost` on the fastest, and twice that at half its rate.
  std::uint32_t cost(std::uint32_t link) const {
    return trunks_.megabits[link] == trunks_.fastest
               ? least_cost
               : least_cost * trunks_.fastest / trunks_.megabits[link];
  }
  static constexpr std::uint32_t least_cost = 16;

  /// All endpoints, ordered by `home` and then by port.
  std::span<const Endpoint> endpoints() const { return endpoints_; }
  std::span<const Endpoint> endpoints(SwitchIndex home) const {
    return endpoints().subspan(first_endpoint_[home],
                               first_endpoint_[home + 1] - first_endpoint_[home]);
  }
  /// Hosts that have left, and whose routes are kept up to their switch. Ordered by `home`.
  std::span<const Endpoint> absent() const { return absent_; }
  std::span<const Endpoint> absent(SwitchIndex home) const;
  /// Once, before the graph is shared. No port may have their LIDs.
  void set_absent(std::vector<Endpoint> hosts);
  /// The endpoint or absent host that has a LID, or null.
  const Endpoint* destination(Lid lid) const {
    const std::uint32_t index = raw(lid) < destinations_.size() ? destinations_[raw(lid)] : ~0U;
    if (index < endpoints_.size()) return &endpoints_[index];
    return index == ~0U ? nullptr : &absent_[index - endpoints_.size()];
  }

  /// How many of a switch's endpoints are hosts.
  std::uint32_t host_count(SwitchIndex home) const {
    const auto own = endpoints(home);
    return own.size() - (own.empty() || own.front().is_host() ? 0 : 1);
  }
  /// Whether hosts exchange packets with an endpoint on data VLs: it is a host, or has the SA.
  bool talks_to_hosts(const Endpoint& endpoint) const {
    return endpoint.is_host() || endpoint.end_port == topology().sm_port();
  }
  /// Whether one of a switch's endpoints does.
  bool talks_to_hosts(SwitchIndex home) const {
    return !endpoints(home).empty() && talks_to_hosts(endpoints(home).back());
  }

 private:
  /// The switches and the links between them, which a host's reboot does not change.
  struct Trunks {
    SharedBlock<NodeIndex> nodes;
    /// By node.
    SharedBlock<SwitchIndex> switches;
    SharedBlock<Link> links;
    SharedBlock<std::uint32_t> megabits;
    SharedBlock<std::uint32_t> first_link;
    SharedBlock<std::uint32_t> first_port;
    SharedBlock<std::uint32_t> link_by_port;
    std::uint32_t fastest = 0;
    bool is_connected = false;
  };
  /// The same, while switches are added.
  struct LinkLists;

  void number_switches(const SwitchGraph* before);
  bool has_links_of(const SwitchGraph& before, const NodeSelection& changed) const;
  void read_ports_of(SwitchIndex at, LinkLists& lists, std::vector<Endpoint>& endpoints) const;
  void copy_links_of(SwitchIndex at, const SwitchGraph& before, LinkLists& lists) const;
  void keep(LinkLists lists);
  void enter_destinations(std::span<const Endpoint> list, std::uint32_t first_index);

  std::shared_ptr<const Subnet> subnet_;
  Trunks trunks_;
  std::vector<Endpoint> endpoints_;
  std::vector<Endpoint> absent_;
  /// By LID: an index into `endpoints_`, and on through `absent_`.
  std::vector<std::uint32_t> destinations_;
  std::vector<std::uint32_t> first_endpoint_{0};
};

}  // namespace weft
