#include "core/inspect/export/server_tree.hpp"

#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <set>

#include "core/inspect/inventory/descriptions.hpp"

namespace weft {
namespace {

class TreeBuilder {
 public:
  explicit TreeBuilder(const Inventory& inventory)
      : inventory_(inventory), topology_(inventory.topology()), sets_(topology_.node_limit()) {}

  ServerTree build(const std::vector<bool>& chosen) && {
    join_rails();
    place_servers(chosen);
    const SwitchTiers& tiers = inventory_.tiers();
    const unsigned top = tiers.is_tree ? std::ranges::max(tiers.tiers) : 0;
    for (unsigned tier = 1; tier <= top; ++tier) {
      for (const auto& link : tiers.graph.links()) {
        if (tiers.tiers[link.from] == tier && tiers.tiers[link.to] + 1U == tier)
          sets_.union_set(tiers.graph.node_index(link.from), tiers.graph.node_index(link.to));
      }
      add_level(tier);
    }
    for (const auto& [set, name] : current_) sets_.union_set(set, current_.begin()->first);
    add_level(std::nullopt);
    return std::move(tree_);
  }

 private:
  std::set<NodeIndex> leaves_of(const Inventory::Server& server) const {
    std::set<NodeIndex> leaves;
    for (const PortIndex port : server.ports) {
      const PortIndex peer = topology_.port(port).peer;
      if (peer != no_port && topology_.node_of(peer).is_switch())
        leaves.insert(topology_.port(peer).node);
    }
    return leaves;
  }

  /// Leaves are rails of one group if they share most of their servers. So one server that is
  /// cabled into two groups does not join them.
  void join_rails() {
    std::map<std::pair<NodeIndex, NodeIndex>, std::size_t> shared;
    for (const Inventory::Server& server : inventory_.servers()) {
      if (server.name.empty()) continue;
      const std::set<NodeIndex> leaves = leaves_of(server);
      for (const NodeIndex a : leaves) {
        for (const NodeIndex b : leaves) ++shared[{a, b}];
      }
    }
    for (const auto& [pair, count] : shared) {
      const auto [a, b] = pair;
      if (2 * count > std::max(shared.at({a, a}), shared.at({b, b}))) sets_.union_set(a, b);
    }
  }

  /// Each goes to the group that has most of its leaves, and of equals to the larger.
  void place_servers(const std::vector<bool>& chosen) {
    std::map<NodeIndex, std::size_t> sizes;
    for (const Inventory::Server& server : inventory_.servers()) {
      for (const NodeIndex leaf : leaves_of(server)) ++sizes[sets_.find_set(leaf)];
    }
    std::map<NodeIndex, std::vector<std::string>> members;
    for (const Inventory::Server& server : inventory_.servers()) {
      const auto is_chosen = [&](PortIndex port) { return chosen[topology_.port(port).node]; };
      if (!chosen.empty() && std::ranges::none_of(server.ports, is_chosen)) continue;
      std::map<NodeIndex, std::size_t> votes;
      for (const NodeIndex leaf : leaves_of(server)) ++votes[sets_.find_set(leaf)];
      if (server.name.empty()) ++tree_.unnamed;
      if (server.name.empty() || votes.empty()) continue;
      const auto weight = [&](const auto& vote) {
        return std::pair{vote.second, sizes[vote.first]};
      };
      members[std::ranges::max_element(votes, {}, weight)->first].push_back(server.name);
    }
    add_groups(std::move(members), std::nullopt);
  }

  /// A level that joins nothing is left out.
  void add_level(std::optional<unsigned> tier) {
    std::map<NodeIndex, std::vector<std::string>> members;
    for (const auto& [set, name] : current_) members[sets_.find_set(set)].push_back(name);
    if (members.size() < current_.size()) add_groups(std::move(members), tier);
  }

  void add_groups(std::map<NodeIndex, std::vector<std::string>> members,
                  std::optional<unsigned> tier) {
    if (members.empty()) return;
    const bool is_root = !tier && !tree_.levels.empty();
    auto& level = tree_.levels.emplace_back();
    current_.clear();
    for (const NodeIndex node : inventory_.switches()) {
      if (tier && inventory_.tiers().of(node) != tier) continue;
      auto group = members.extract(sets_.find_set(node));
      if (!group) continue;
      std::ranges::sort(group.mapped(), in_natural_order);
      level.push_back(
          {unique_name(is_root ? "root" : plain_name(node)), std::move(group.mapped())});
      current_[group.key()] = level.back().name;
    }
    // These have no switch on this tier, and are joined further up.
    for (auto& [set, names] : members) {
      level.push_back({unique_name(names.front()), std::move(names)});
      current_[set] = level.back().name;
    }
  }

  std::string plain_name(NodeIndex node) const {
    constexpr std::size_t longest = 56;
    const Node& own = topology_.node(node);
    std::string name = short_name(own.label());
    const auto is_plain = [](unsigned char byte) { return std::isalnum(byte) != 0; };
    std::ranges::replace_if(
        name, [&](char byte) { return !is_plain(byte) && byte != '_' && byte != '.'; }, '-');
    const bool fits = is_given_name(own.label()) && name.size() <= longest &&
                      is_plain(name.front()) && is_plain(name.back());
    return fits ? name : fmt::format("switch-{:016x}", raw(own.guid()));
  }

  std::string unique_name(const std::string& wanted) {
    std::string name = wanted;
    for (unsigned number = 2; !names_.insert(name).second; ++number)
      name = fmt::format("{}_{}", wanted, number);
    return name;
  }

  const Inventory& inventory_;
  const Topology& topology_;
  boost::disjoint_sets_with_storage<> sets_;
  ServerTree tree_;
  /// The names of the last level's groups, by a switch of each.
  std::map<NodeIndex, std::string> current_;
  std::set<std::string> names_;
};

}  // namespace

ServerTree ServerTree::of(const Inventory& inventory, const std::vector<bool>& chosen) {
  return TreeBuilder(inventory).build(chosen);
}

}  // namespace weft
