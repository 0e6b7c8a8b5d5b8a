#include "core/fabric/topology/shape_builder.hpp"

#include <cmath>
#include <random>
#include <set>

namespace weft::shapes {
namespace {

constexpr std::uint64_t first_host_guid = 0x0002'c901'0000'0000;
constexpr std::uint64_t first_switch_guid = 0x0002'c902'0000'0000;
constexpr std::size_t most_links = 500'000;

using Edge = std::pair<unsigned, unsigned>;

Edge edge(unsigned a, unsigned b) { return std::minmax(a, b); }

std::set<Edge> circulant(unsigned size, unsigned degree) {
  std::set<Edge> edges;
  for (unsigned i = 0; i < size; ++i) {
    for (unsigned step = 1; step <= degree / 2; ++step) edges.insert(edge(i, (i + step) % size));
    if (degree % 2 != 0) edges.insert(edge(i, (i + size / 2) % size));
  }
  return edges;
}

/// Swaps the ends of random pairs of edges, which keeps every degree.
void shuffle_edges(std::set<Edge>& present, std::uint64_t seed) {
  // The standard's distributions differ between libraries; its engines do not.
  std::mt19937_64 random(seed);
  std::vector<Edge> edges(present.begin(), present.end());
  for (std::size_t round = 0; round < 10 * edges.size(); ++round) {
    Edge& first = edges[random() % edges.size()];
    Edge& second = edges[random() % edges.size()];
    const auto [a, b] = first;
    auto [c, d] = second;
    if (random() % 2 != 0) std::swap(c, d);
    if (a == c || a == d || b == c || b == d) continue;
    if (present.contains(edge(a, c)) || present.contains(edge(b, d))) continue;
    present.erase(std::exchange(first, edge(a, c)));
    present.erase(std::exchange(second, edge(b, d)));
    present.insert({first, second});
  }
}

}  // namespace

NodeIndex Builder::add_node(NodeType type, std::string name, Guid guid) {
  if (fabric_.nodes.size() == raw(last_unicast_lid)) {
    throw BadShape(fmt::format("it has more nodes than the {} LIDs of a subnet", last_unicast_lid));
  }
  fabric_.nodes.push_back({.type = type,
                           .name = name,
                           .description = std::move(name),
                           .guid = guid,
                           .system_image_guid = guid});
  return fabric_.nodes.size() - 1;
}

NodeIndex Builder::add_switch(std::string name, unsigned hosts) {
  const Guid guid{first_switch_guid + switch_count_++};
  const NodeIndex added = add_node(NodeType::switch_node, std::move(name), guid);
  fabric_.nodes[added].ports[0].guid = guid;
  for (unsigned i = 0; i < hosts; ++i, ++host_count_) {
    const std::uint64_t host_guid = first_host_guid + 2 * host_count_;
    const NodeIndex host =
        add_node(NodeType::adapter, fmt::format("host-{}", host_count_), Guid{host_guid});
    connect(added, host);
    fabric_.nodes[host].ports[1].guid = Guid{host_guid + 1};
  }
  return added;
}

void Builder::connect(NodeIndex a, NodeIndex b) {
  const auto next_port = [this](NodeIndex index) {
    const Blueprint::Node& node = fabric_.nodes[index];
    if (node.ports.size() > most_ports) {
      throw BadShape(fmt::format("{} would need more than {} ports", node.name, most_ports));
    }
    return static_cast<PortNumber>(node.ports.size());
  };
  if (++link_count_ > most_links)
    throw BadShape(fmt::format("it has more than {} links", most_links));
  fabric_.connect(a, next_port(a), b, next_port(b));
}

void Builder::fat_tree_2(unsigned radix) {
  std::vector<NodeIndex> leaves(radix);
  std::vector<NodeIndex> spines(radix / 2);
  for (unsigned i = 0; i < radix; ++i) leaves[i] = add_switch(fmt::format("leaf-{}", i), hosts_);
  for (unsigned i = 0; i < radix / 2; ++i) spines[i] = add_switch(fmt::format("spine-{}", i));
  for (const NodeIndex leaf : leaves) {
    for (const NodeIndex spine : spines) connect(leaf, spine);
  }
}

void Builder::fat_tree_3(unsigned radix, unsigned pods) {
  const unsigned half = radix / 2;
  std::vector<std::vector<NodeIndex>> planes(half);
  for (unsigned pod = 0; pod < pods; ++pod) {
    std::vector<NodeIndex> leaves(half);
    for (unsigned i = 0; i < half; ++i) {
      leaves[i] = add_switch(fmt::format("leaf-{}-{}", pod, i), hosts_);
    }
    for (unsigned plane = 0; plane < half; ++plane) {
      planes[plane].push_back(add_switch(fmt::format("spine-{}-{}", pod, plane)));
      for (const NodeIndex leaf : leaves) connect(leaf, planes[plane].back());
    }
  }
  // Few pods share fewer cores over parallel links.
  unsigned parallel = radix / pods;
  while (half % parallel != 0) --parallel;
  for (unsigned plane = 0; plane < half; ++plane) {
    for (unsigned i = 0; i < half / parallel; ++i) {
      const NodeIndex core = add_switch(fmt::format("core-{}-{}", plane, i));
      for (unsigned link = 0; link < pods * parallel; ++link) {
        connect(planes[plane][link / parallel], core);
      }
    }
  }
}

void Builder::grid(const std::vector<unsigned>& sizes, bool wraps) {
  std::vector<NodeIndex> switches;
  std::vector<unsigned> point(sizes.size());
  for (bool more = true; more;) {
    switches.push_back(add_switch(fmt::format("sw-{}", fmt::join(point, "-")), hosts_));
    more = false;
    for (std::size_t axis = sizes.size(); axis-- > 0 && !more;) {
      point[axis] = (point[axis] + 1) % sizes[axis];
      more = point[axis] != 0;
    }
  }
  std::size_t stride = switches.size();
  for (const unsigned size : sizes) {
    stride /= size;
    for (std::size_t i = 0; i < switches.size(); ++i) {
      if (i / stride % size + 1 < size) {
        connect(switches[i], switches[i + stride]);
      } else if (wraps && size > 2) {
        connect(switches[i], switches[i - (size - 1) * stride]);
      }
    }
  }
}

void Builder::dragonfly(unsigned group_size, unsigned global_links) {
  std::vector<std::vector<NodeIndex>> groups(group_size * global_links + 1);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (unsigned i = 0; i < group_size; ++i) {
      groups[group].push_back(add_switch(fmt::format("sw-{}-{}", group, i), hosts_));
    }
  }
  for (const auto& group : groups) {
    for (unsigned a = 0; a < group_size; ++a) {
      for (unsigned b = a + 1; b < group_size; ++b) connect(group[a], group[b]);
    }
  }
  for (std::size_t low = 0; low < groups.size(); ++low) {
    for (std::size_t high = low + 1; high < groups.size(); ++high) {
      connect(groups[low][(high - 1) / global_links], groups[high][low / global_links]);
    }
  }
}

void Builder::random_regular(unsigned size, unsigned degree) {
  constexpr std::size_t most_shuffled = 100'000;
  if (degree < 2 || degree >= size || size * degree % 2 != 0) {
    throw BadShape(
        fmt::format("the degree, {}, must be from 2 to one less than the switches, and "
                    "even if they are odd",
                    degree));
  }
  if (size * degree / 2 > most_shuffled) {
    throw BadShape(fmt::format("it has more than {} links between switches", most_shuffled));
  }
  std::vector<NodeIndex> switches(size);
  for (unsigned i = 0; i < size; ++i) switches[i] = add_switch(fmt::format("sw-{}", i), hosts_);
  auto edges = circulant(size, degree);
  shuffle_edges(edges, seed_);
  for (const auto& [a, b] : edges) connect(switches[a], switches[b]);
}

void Builder::remove_links(double fraction) {
  const auto is_switch = [this](NodeIndex node) {
    return node != no_node && fabric_.nodes[node].type == NodeType::switch_node;
  };
  std::vector<std::pair<NodeIndex, PortNumber>> links;
  for (NodeIndex node = 0; node < fabric_.nodes.size(); ++node) {
    const auto& ports = fabric_.nodes[node].ports;
    for (std::size_t port = 1; port < ports.size() && is_switch(node); ++port) {
      if (is_switch(ports[port].peer) && node < ports[port].peer) links.emplace_back(node, port);
    }
  }
  std::mt19937_64 random(seed_);
  for (auto left = std::lround(fraction * links.size()); left > 0; --left) {
    std::swap(links[random() % links.size()], links.back());
    fabric_.disconnect(links.back().first, links.back().second);
    links.pop_back();
  }
}

Blueprint Builder::finish() && {
  std::vector<NodeIndex> places;
  NodeIndex next_host = 0;
  NodeIndex next_switch = host_count_;
  places.reserve(fabric_.nodes.size());
  for (const Blueprint::Node& node : fabric_.nodes) {
    places.push_back(node.type == NodeType::switch_node ? next_switch++ : next_host++);
  }
  Blueprint ordered;
  ordered.nodes.resize(places.size());
  for (NodeIndex index = 0; index < places.size(); ++index) {
    Blueprint::Node& node = ordered.nodes[places[index]] = std::move(fabric_.nodes[index]);
    for (Blueprint::Port& port : node.ports) {
      if (port.peer != no_node) port.peer = places[port.peer];
    }
    // A switch has at least one external port, even with nothing in it.
    if (node.ports.size() == 1) node.ports.emplace_back();
  }
  return ordered;
}

}  // namespace weft::shapes
