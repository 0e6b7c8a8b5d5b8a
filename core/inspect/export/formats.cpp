#include "core/inspect/export/formats.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "core/base/text.hpp"
#include "core/inspect/inventory/descriptions.hpp"
#include "core/inspect/inventory/host_list.hpp"

namespace weft {
namespace {

std::string preamble(const ServerTree& tree, std::string_view purpose) {
  std::string text = fmt::format("# {}, written by `weft topology`.\n", purpose);
  if (tree.unnamed > 0) {
    text += fmt::format("# Left out: {} whose description has no host's name.\n",
                        counted(tree.unnamed, "adapter"));
  }
  return text;
}

/// A group of leaves, with its own name and the names of the groups above it.
struct Lineage {
  const ServerTree::Group* leaves = nullptr;
  std::vector<std::string_view> names;
};

/// In the order of the tree.
std::vector<Lineage> lineages_of(const ServerTree& tree) {
  if (tree.levels.empty()) return {};
  const ServerTree::Group& root = tree.levels.back().front();
  std::vector<Lineage> found{{&root, {root.name}}};
  for (const auto& level : tree.levels | std::views::reverse | std::views::drop(1)) {
    std::map<std::string_view, const ServerTree::Group*> by_name;
    for (const ServerTree::Group& group : level) by_name[group.name] = &group;
    for (const Lineage& above : std::exchange(found, {})) {
      for (const std::string& name : above.leaves->members) {
        Lineage& own = found.emplace_back(Lineage{by_name.at(name), above.names});
        own.names.insert(own.names.begin(), name);
      }
    }
  }
  return found;
}

/// Graphviz gives a meaning to backslashes and to entities in a label.
std::string dot_label(std::string_view bytes) {
  std::string text;
  for (const char each : printable(bytes)) {
    if (each == '"' || each == '\\') text += '\\';
    text += each == '&' ? std::string_view("&amp;") : std::string_view(&each, 1);
  }
  return text;
}

}  // namespace

std::string format_slurm_tree(const ServerTree& tree) {
  std::string text = preamble(tree, "For TopologyPlugin=topology/tree");
  for (const auto& level : tree.levels) {
    for (const ServerTree::Group& group : level) {
      text += fmt::format("SwitchName={} {}={}\n", group.name,
                          &level == tree.levels.data() ? "Nodes" : "Switches",
                          format_host_list(group.members));
    }
  }
  return text;
}

std::string format_slurm_blocks(const ServerTree& tree) {
  std::string text = preamble(tree, "For TopologyPlugin=topology/block");
  std::size_t smallest = SIZE_MAX;
  for (const auto& [leaves, names] : lineages_of(tree)) {
    text += fmt::format("BlockName={} Nodes={}\n", leaves->name, format_host_list(leaves->members));
    smallest = std::min(smallest, leaves->members.size());
  }
  return tree.levels.empty() ? text : text + fmt::format("BlockSizes={}\n", smallest);
}

std::string format_kubernetes_labels(const ServerTree& tree, std::span<const std::string> keys) {
  std::string text = preamble(tree, "Labels for Kubernetes");
  for (const auto& [leaves, names] : lineages_of(tree)) {
    std::string labels;
    for (std::size_t level = 0; level < names.size(); ++level) {
      if (keys.empty()) {
        labels += fmt::format(" fabric.topograph.run/tier-{}={}", level, names[level]);
      } else if (level < keys.size()) {
        labels += fmt::format(" {}={}", keys[level], names[level]);
      }
    }
    for (const std::string& server : leaves->members) {
      text += fmt::format("kubectl label --overwrite node {}{}\n", boost::to_lower_copy(server),
                          labels);
    }
  }
  return text;
}

bool is_label_key(std::string_view text) {
  const auto is_word = [](std::string_view word, std::size_t longest) {
    const auto is_plain = [](unsigned char byte) { return std::isalnum(byte) != 0; };
    const auto fits = [&](char byte) {
      return is_plain(byte) || byte == '-' || byte == '_' || byte == '.';
    };
    return !word.empty() && word.size() <= longest && is_plain(word.front()) &&
           is_plain(word.back()) && std::ranges::all_of(word, fits);
  };
  const auto slash = text.find('/');
  return is_word(text.substr(slash + 1), 63) &&
         (slash == std::string_view::npos || is_word(text.substr(0, slash), 253));
}

std::string format_dot(const Inventory& inventory) {
  const Topology& topology = inventory.topology();
  std::string text = "graph fabric {\n  rankdir=BT;\n  node [shape=box];\n";
  // By node: where it comes in the file. Lower tiers come first, and so are drawn lower.
  std::vector<std::uint32_t> places(topology.node_limit(), no_node);
  std::vector<Guid> guids;
  const auto add = [&](NodeIndex node, std::string_view name, std::string_view style) {
    places[node] = guids.size();
    guids.push_back(topology.node(node).guid());
    text += fmt::format("  \"{}\" [label=\"{}\"{}];\n", guids.back(), dot_label(name), style);
  };
  for (const auto& [name, ports] : inventory.servers()) {
    const NodeIndex first = topology.port(ports.front()).node;
    add(first, name.empty() ? topology.node(first).label() : name, ", shape=ellipse");
    for (const PortIndex port : ports) places[topology.port(port).node] = places[first];
  }
  for (const NodeIndex node : topology.node_indices()) {
    if (topology.node(node).info.type == NodeType::router)
      add(node, topology.node(node).label(), ", shape=diamond");
  }
  for (const NodeIndex node : inventory.switches())
    add(node, short_name(topology.node(node).label()), "");

  std::map<std::pair<std::uint32_t, std::uint32_t>, unsigned> cables;
  for (const PortIndex port : topology.port_indices()) {
    const PortIndex peer = topology.port(port).peer;
    if (peer == no_port || peer < port) continue;
    const auto [low, high] =
        std::minmax(places[topology.port(port).node], places[topology.port(peer).node]);
    if (high != no_node) ++cables[{low, high}];
  }
  for (const auto& [ends, count] : cables) {
    text +=
        fmt::format("  \"{}\" -- \"{}\"{};\n", guids[ends.first], guids[ends.second],
                    count > 1 ? fmt::format(" [penwidth={0}, tooltip=\"{0} cables\"]", count) : "");
  }
  return text + "}\n";
}

}  // namespace weft
