#include "core/stages/routing/general/network.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include "core/stages/routing/parallel.hpp"
#include "core/stages/routing/preferences.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft::general {
namespace {

using Link = SwitchGraph::Link;

constexpr std::uint32_t unreached = ~0U;

/// By link: whether it runs at full rate, or joins parts that such links leave apart.
std::vector<bool> links_to_keep(const RoutingInput& input) {
  const SwitchGraph& graph = *input.graph;
  const auto weights = link_weights({input.graph, {.avoid_throttled_links = true}, input.qos});
  std::vector<bool> kept(graph.links().size());
  boost::disjoint_sets_with_storage<> parts(graph.size());
  for (const bool throttled : {false, true}) {
    for (const Link& link : graph.links()) {
      if (link.from > link.to || (weights[graph.index_of(link)] > 1) != throttled) continue;
      if (throttled && parts.find_set(link.from) == parts.find_set(link.to)) continue;
      parts.union_set(link.from, link.to);
      kept[graph.index_of(link)] = kept[graph.index_of(graph.reverse(link))] = true;
    }
  }
  return kept;
}

std::vector<const Link*> links_in_search_order(const RoutingInput& input, SwitchIndex at) {
  std::vector<const Link*> links;
  for (const Link& link : input.graph->links(at)) links.push_back(&link);
  const auto preferred = preferred_ports(input, at);
  std::ranges::stable_sort(links, {}, [&](const Link* link) {
    return std::ranges::find(preferred, link->port) - preferred.begin();
  });
  return links;
}

}  // namespace

Network::Network(const RoutingInput& input, bool avoid_throttled)
    : graph_(input.graph.get()),
      senders_(count_senders(*graph_)),
      slowness_(slowness_prices(*graph_)) {
  const std::size_t link_count = graph_->links().size();
  const auto kept = avoid_throttled ? links_to_keep(input) : std::vector(link_count, true);
  std::vector<Channel> channel_of(link_count);
  for (const SwitchIndex at : switches()) {
    for (const Link* link : links_in_search_order(input, at)) {
      if (!kept[graph_->index_of(*link)]) continue;
      channel_of[graph_->index_of(*link)] = arcs_.size();
      arcs_.push_back({.from = at, .to = link->to, .slot = Slot(arcs_.size() - first_.back())});
      links_.push_back(link);
      costs_.push_back(graph_->cost(graph_->index_of(*link)));
    }
    first_.push_back(arcs_.size());
    hosts_.push_back(graph_->host_count(at));
    most_hosts_ = std::max(most_hosts_, hosts_.back());
  }
  for (Channel channel = 0; channel < arcs_.size(); ++channel) {
    Arc& arc = arcs_[channel];
    arc.reverse = channel_of[graph_->index_of(graph_->reverse(link(channel)))];
    arc.back_slot = arcs_[arc.reverse].slot;
  }
}

void for_each_switch(const Network& network, const std::function<void(SwitchIndex)>& work) {
  for_each_run(network.size(), 8, [&](std::size_t first, std::size_t end) {
    for (SwitchIndex at = first; at < end; ++at) work(at);
  });
}

SpanningTree::SpanningTree(const Network& network, SwitchIndex root)
    : up_(network.size(), no_channel), depth_(network.size(), unreached), roots_(network.size()) {
  if (root < network.size()) span_part(network, root);
  for (const SwitchIndex at : network.switches()) {
    if (depth_[at] == unreached) span_part(network, at);
  }
}

void SpanningTree::span_part(const Network& network, SwitchIndex root) {
  depth_[root] = 0;
  order_.push_back(root);
  for (std::size_t next = order_.size() - 1; next < order_.size(); ++next) {
    const SwitchIndex at = order_[next];
    roots_[at] = root;
    for (const Channel channel : network.channels(at)) {
      const SwitchIndex peer = network.to(channel);
      if (depth_[peer] == unreached) {
        depth_[peer] = depth_[at] + 1;
        order_.push_back(peer);
      } else if (depth_[peer] < depth_[at] && up_[at] == no_channel) {
        up_[at] = channel;
      }
    }
  }
}

std::vector<SwitchIndex> root_candidates(const Network& network, std::size_t count) {
  if (network.size() == 0) return {no_switch};
  std::vector<std::uint64_t> remoteness(network.size());
  for_each_switch(network, [&](SwitchIndex root) {
    if (!network.is_populous(root)) return;
    const SpanningTree tree(network, root);
    for (const SwitchIndex at : network.switches())
      remoteness[root] += std::uint64_t{network.hosts(at) + 1} * tree.depth(at);
  });
  std::vector<SwitchIndex> roots;
  std::ranges::copy_if(network.switches(), std::back_inserter(roots),
                       [&](SwitchIndex at) { return network.is_populous(at); });
  std::ranges::stable_sort(roots, {}, [&](SwitchIndex at) { return remoteness[at]; });
  roots.resize(std::min(count, roots.size()));
  return roots;
}

}  // namespace weft::general
