#include "core/stages/routing/dependency_graph.hpp"

#include <bit>

namespace weft {

DependencyGraph::DependencyGraph(std::shared_ptr<const SwitchGraph> graph,
                                 std::shared_ptr<const LinkVls> vls)
    : graph_(std::move(graph)),
      vls_(std::move(vls)),
      vl_count_(vls_->vl_count()),
      next_vls_(graph_, vl_count_),
      marks_(channel_count()) {}

DependencyGraph::DependencyGraph(std::shared_ptr<const SwitchGraph> graph,
                                 std::shared_ptr<const LinkVls> vls, TurnTable next_vls)
    : graph_(std::move(graph)),
      vls_(std::move(vls)),
      vl_count_(vls_->vl_count()),
      next_vls_(std::move(next_vls)),
      marks_(channel_count()) {}

std::optional<DependencyGraph> DependencyGraph::carried_to(std::shared_ptr<const SwitchGraph> graph,
                                                           std::shared_ptr<const LinkVls> vls,
                                                           const GraphChanges& changes) const {
  if (!acyclic() || !vls->agrees_with(*vls_, *graph_, *graph, changes)) return std::nullopt;
  TurnTable next_vls(graph, next_vls_, changes);
  DependencyGraph later(std::move(graph), std::move(vls), std::move(next_vls));
  const auto links = std::views::iota(0U, std::uint32_t(later.graph_->links().size()));
  const auto is_new = [&](auto link) {
    return changes.earlier_link(link) == GraphChanges::no_link;
  };
  // New channels come first, since nothing depends on them yet.
  const std::uint32_t added = std::ranges::count_if(links, is_new) * vl_count_;
  std::uint32_t next = 0;
  later.places_.reserve(later.channel_count());
  for (const std::uint32_t link : links) {
    for (unsigned vl = 0; vl < vl_count_; ++vl) {
      later.places_.push_back(
          is_new(link) ? next++ : added + places_[changes.earlier_link(link) * vl_count_ + vl]);
    }
  }
  return later;
}

bool DependencyGraph::has_edge(Id from, Id to) const {
  return (next_vls_.at(link_of(from), from % vl_count_, link_of(to)) >> to % vl_count_ & 1) != 0;
}

void DependencyGraph::flip_edge(Id from, Id to) {
  next_vls_.edit(link_of(from), from % vl_count_, link_of(to)) ^= 1U << to % vl_count_;
}

template <class Visit>
void DependencyGraph::for_each_edge(std::uint32_t in, std::uint32_t in_map, std::uint32_t out,
                                    SlBits sls, Visit visit) const {
  const auto out_map = vls_->map_of(out, graph_->links()[in].peer_port);
  unsigned left = sls & vls_->passing(in_map) & vls_->passing(out_map);
  // With one VL, one SL speaks for all.
  for (; left != 0; left = vl_count_ == 1 ? 0 : left & (left - 1)) {
    const auto sl = static_cast<Sl>(std::countr_zero(left));
    visit(raw(vls_->vl(in_map, sl)), raw(vls_->vl(out_map, sl)));
  }
}

template <class Visit>
void DependencyGraph::for_each_next(Id from, Visit visit) const {
  const std::uint32_t first = graph_->first_link(link_of(from).to);
  const auto row = next_vls_.row(link_of(from), from % vl_count_);
  for (std::uint32_t slot = 0; slot < row.size(); ++slot) {
    for (unsigned left = row[slot]; left != 0; left &= left - 1) {
      visit((first + slot) * vl_count_ + std::countr_zero(left));
    }
  }
}

template <class Visit>
void DependencyGraph::for_each_previous(Id to, Visit visit) const {
  const auto& out = link_of(to);
  const unsigned bit = 1U << to % vl_count_;
  for (const auto& back : graph_->links(out.from)) {
    // The link that comes in by a port is looked up only where it has the dependency.
    const SwitchGraph::Link in{back.to, back.from, back.peer_port, back.port};
    for (unsigned vl = 0; vl < vl_count_; ++vl) {
      if ((next_vls_.at(in, vl, out) & bit) != 0)
        visit(graph_->index_of(graph_->reverse(back)) * vl_count_ + vl);
    }
  }
}

bool DependencyGraph::add_turn(std::uint32_t in, std::uint32_t in_map, std::uint32_t out,
                               SlBits sls) {
  const auto links = graph_->links();
  bool keeps_order = true;
  for_each_edge(in, in_map, out, sls, [&](unsigned vl, unsigned next_vl) {
    if ((next_vls_.at(links[in], vl, links[out]) >> next_vl & 1) != 0) return;
    next_vls_.edit(links[in], vl, links[out]) |= 1U << next_vl;
    keeps_order &=
        places_.empty() || places_[in * vl_count_ + vl] < places_[out * vl_count_ + next_vl];
  });
  return keeps_order;
}

void DependencyGraph::remove_turn(std::uint32_t in, std::uint32_t out) {
  for (unsigned vl = 0; vl < vl_count_; ++vl)
    next_vls_.edit(graph_->links()[in], vl, graph_->links()[out]) = 0;
}

std::vector<DependencyGraph::Channel> DependencyGraph::sort() {
  std::vector<std::uint32_t> waiting(channel_count());
  for (Id from = 0; from < waiting.size(); ++from) {
    for_each_next(from, [&](Id to) { ++waiting[to]; });
  }
  std::vector<Id> order;
  for (Id id = 0; id < waiting.size(); ++id) {
    if (waiting[id] == 0) order.push_back(id);
  }
  for (std::size_t next = 0; next < order.size(); ++next) {
    for_each_next(order[next], [&](Id to) {
      if (--waiting[to] == 0) order.push_back(to);
    });
  }
  places_.clear();
  if (order.size() < waiting.size()) return find_cycle(waiting);
  places_.resize(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) places_[order[place]] = place;
  return {};
}

std::vector<DependencyGraph::Channel> DependencyGraph::find_cycle(
    std::span<const std::uint32_t> waiting) const {
  // Every channel that could not be sorted follows another such, so going back meets a cycle.
  Id start = std::ranges::find_if(waiting, [](auto count) { return count > 0; }) - waiting.begin();
  std::vector<bool> passed(waiting.size());
  while (!passed[start]) {
    passed[start] = true;
    for_each_previous(start, [&](Id from) {
      if (waiting[from] > 0) start = from;
    });
  }

  // The shortest cycle through that channel is the easiest to read.
  constexpr Id none = ~Id{0};
  std::vector<Id> successors(waiting.size(), none);
  std::vector<Id> queue{start};
  for (std::size_t next = 0; successors[start] == none; ++next) {
    for_each_previous(queue[next], [&](Id from) {
      if (successors[from] != none) return;
      successors[from] = queue[next];
      queue.push_back(from);
    });
  }
  std::vector<Channel> cycle;
  for (Id id = start; cycle.empty() || id != start; id = successors[id]) {
    cycle.push_back({id / vl_count_, static_cast<Vl>(id % vl_count_)});
  }
  return cycle;
}

bool DependencyGraph::has_turn(std::uint32_t in, std::uint32_t out) const {
  for (unsigned vl = 0; vl < vl_count_; ++vl) {
    if (next_vls_.at(graph_->links()[in], vl, graph_->links()[out]) != 0) return true;
  }
  return false;
}

void DependencyGraph::list_edges(std::uint32_t in, std::uint32_t in_map, std::uint32_t out,
                                 SlBits sls, std::vector<Edge>& edges) const {
  for_each_edge(in, in_map, out, sls, [&](unsigned vl, unsigned next_vl) {
    edges.emplace_back(in * vl_count_ + vl, out * vl_count_ + next_vl);
  });
}

bool DependencyGraph::try_add_turn(std::uint32_t in, std::uint32_t out, SlBits sls) {
  std::vector<Edge> edges;
  for (const auto in_map : vls_->maps_of(in)) list_edges(in, in_map, out, sls, edges);
  return try_add(edges);
}

bool DependencyGraph::try_add_tree(const MulticastLinks& links,
                                   std::span<const SwitchIndex> members, Sl sl) {
  std::vector<std::vector<const SwitchGraph::Link*>> exits(graph_->size());
  for (const auto index : links) {
    const auto& link = graph_->links()[index];
    exits[link.from].push_back(&link);
    exits[link.to].push_back(&graph_->reverse(link));
  }

  // Floods from every member, and passes each link once for each map that it can be taken by.
  std::vector<bool> passed(vls_->map_count());
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pending;
  const auto take = [&](std::uint32_t link, PortNumber input) {
    const auto map = vls_->map_of(link, input);
    if (passed[map] || vls_->vl(map, sl) == drop_vl) return;
    passed[map] = true;
    pending.emplace_back(link, map);
  };
  for (const SwitchIndex member : members) {
    for (const auto* exit : exits[member]) {
      for (const auto& source : graph_->endpoints(member)) {
        take(graph_->index_of(*exit), source.port);
      }
    }
  }
  std::vector<Edge> edges;
  while (!pending.empty()) {
    const auto [in, in_map] = pending.back();
    pending.pop_back();
    const auto& arrival = graph_->links()[in];
    for (const auto* exit : exits[arrival.to]) {
      if (exit->port == arrival.peer_port) continue;
      const auto out = graph_->index_of(*exit);
      list_edges(in, in_map, out, bit_of(sl), edges);
      take(out, arrival.peer_port);
    }
  }
  return try_add(edges);
}

bool DependencyGraph::try_add(std::span<const Edge> edges) {
  if (!acyclic()) return false;
  std::vector<Edge> added;
  for (const auto& [from, to] : edges) {
    if (has_edge(from, to)) continue;
    if (places_[from] > places_[to] && !move_before(from, to)) {
      // An order stays valid when dependencies go.
      for (const Edge& edge : added) flip_edge(edge.first, edge.second);
      return false;
    }
    flip_edge(from, to);
    added.emplace_back(from, to);
  }
  return true;
}

/// Pearce and Kelly's reordering: only the channels placed between the two can be affected.
bool DependencyGraph::move_before(Id from, Id to) {
  const auto gather = [&](std::vector<Id>& found, Id id) {
    if (marks_[id] != 0 || places_[id] < places_[to] || places_[id] > places_[from]) return;
    marks_[id] = 1;
    found.push_back(id);
  };
  std::vector<Id> later;
  gather(later, to);
  for (std::size_t next = 0; next < later.size() && marks_[from] == 0; ++next) {
    for_each_next(later[next], [&](Id id) { gather(later, id); });
  }
  if (marks_[from] != 0) {
    for (const Id id : later) marks_[id] = 0;
    return false;
  }
  std::vector<Id> moved;
  gather(moved, from);
  for (std::size_t next = 0; next < moved.size(); ++next) {
    for_each_previous(moved[next], [&](Id id) { gather(moved, id); });
  }

  const auto place_of = [&](Id id) { return places_[id]; };
  std::ranges::sort(moved, {}, place_of);
  std::ranges::sort(later, {}, place_of);
  moved.insert(moved.end(), later.begin(), later.end());
  std::vector<std::uint32_t> freed;
  for (const Id id : moved) {
    marks_[id] = 0;
    freed.push_back(places_[id]);
  }
  std::ranges::sort(freed);
  for (std::size_t i = 0; i < moved.size(); ++i) places_[moved[i]] = freed[i];
  return true;
}

}  // namespace weft
