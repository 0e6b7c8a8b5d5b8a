#include "core/stages/routing/install/breakage.hpp"

#include <atomic>

#include "core/stages/routing/parallel.hpp"

namespace weft {
namespace {

class BreakageFinder {
 public:
  explicit BreakageFinder(std::shared_ptr<const SwitchGraph> graph)
      : graph_(*graph),
        lid_count_(raw(graph_.subnet().lids.top()) + 1U),
        most_entries_(graph_.size() * (lid_count_ - 1) / 2),
        dead_ends_(graph_.size()) {
    result_.routes = {.graph = std::move(graph),
                      .tables = {graph_.size(), graph_.subnet().lids.top()}};
    result_.loads.resize(graph_.links().size());
  }

  std::optional<Breakage> check_all(const OldTable& old_table) && {
    std::vector<Lid> unused;
    for (Lid lid{0}; raw(lid) < lid_count_; lid = lid + 1) {
      if (graph_.destination(lid) == nullptr) unused.push_back(lid);
    }
    std::atomic<std::size_t> found = 0;
    for_each_run(graph_.size(), 32, [&](std::size_t first, std::size_t end) {
      for (SwitchIndex at = first; at < end && found <= most_entries_; ++at) {
        copy_table(at, old_table(graph_.node(at).guid()), unused);
        found += dead_ends_[at].size();
      }
    });
    return std::move(*this).list_gaps();
  }

  std::optional<Breakage> check_changes(const Routes& old, const GraphChanges& changes,
                                        std::span<const std::uint32_t> loads) && {
    for (const SwitchIndex at : graph_.switches()) {
      if (changes.earlier(at) != no_switch) tables().share_row(at, old.tables, changes.earlier(at));
    }
    for (std::uint32_t link = 0; link < result_.loads.size(); ++link) {
      if (changes.earlier_link(link) != GraphChanges::no_link)
        result_.loads[link] = loads[changes.earlier_link(link)];
    }
    std::vector<Lid> added;
    for (Lid lid{1}; raw(lid) < std::max<std::size_t>(lid_count_, raw(old.tables.top()) + 1U);
         lid = lid + 1) {
      const auto* was = old.graph->destination(lid);
      const auto* now = graph_.destination(lid);
      if (now == nullptr) {
        if (was != nullptr) drop(lid, old, changes);
        continue;
      }
      if (was == nullptr) added.push_back(lid);
      if (was == nullptr || was->entry() != now->entry())
        tables().set(now->home, lid, now->entry());
    }
    std::size_t found = 0;
    for (SwitchIndex at = 0; at < graph_.size() && found <= most_entries_; ++at) {
      changes.earlier(at) == no_switch ? strike_all(at) : strike(at, added, changes.lost_ports(at));
      found += dead_ends_[at].size();
    }
    return std::move(*this).list_gaps();
  }

 private:
  Lfts& tables() { return result_.routes.tables; }

  /// Copies a switch's table, and strikes out the entries that are wrong on their face.
  void copy_table(SwitchIndex at, std::span<const PortNumber> old, std::span<const Lid> unused) {
    const auto row = tables().row(at).first(lid_count_);
    std::copy_n(old.begin(), std::min(old.size(), row.size()), row.begin());
    for (const Lid lid : unused) row[raw(lid)] = no_route;
    std::size_t sound = unused.size();
    for (const auto own : {graph_.endpoints(at), graph_.absent(at)}) {
      for (const SwitchGraph::Endpoint& endpoint : own) {
        std::ranges::fill(row.subspan(raw(endpoint.lids.base), endpoint.lids.size()),
                          endpoint.entry());
        sound += endpoint.lids.size();
      }
    }
    // Counting is quicker than checking each entry, and most tables have nothing wrong.
    sound += count_loads(graph_, at, row, result_.loads);
    if (sound != row.size()) strike_all(at);
  }

  /// Strikes out every entry of a switch that leads to no usable link.
  void strike_all(SwitchIndex at) {
    const auto row = tables().row(at);
    for (Lid lid{1}; raw(lid) < lid_count_; lid = lid + 1) {
      const auto* destination = graph_.destination(lid);
      if (destination == nullptr || destination->home == at ||
          graph_.link_at(at, row[raw(lid)]) != nullptr)
        continue;
      row[raw(lid)] = no_route;
      dead_ends_[at].push_back(lid);
    }
  }

  /// The same for a switch whose entries were sound, but for new LIDs and these ports.
  void strike(SwitchIndex at, std::span<const Lid> added, std::span<const PortNumber> lost_ports) {
    for (const PortNumber port : lost_ports) strike_port(at, port);
    for (const Lid lid : added) {
      if (graph_.destination(lid)->home != at) dead_ends_[at].push_back(lid);
    }
  }

  void strike_port(SwitchIndex at, PortNumber port) {
    for (std::size_t number = 0; number < tables().block_count(); ++number) {
      const LftBlock block = tables().block(at, number);
      for (const auto* entry = block.begin();
           (entry = std::find(entry, block.end(), port)) != block.end(); ++entry) {
        const auto lid = static_cast<Lid>(number * block.size() + (entry - block.begin()));
        if (graph_.destination(lid)->home == at) continue;
        tables().set(at, lid, no_route);
        dead_ends_[at].push_back(lid);
      }
    }
  }

  /// Takes away the routes to a LID that has gone.
  void drop(Lid lid, const Routes& old, const GraphChanges& changes) {
    result_.dropped.push_back(lid);
    for (const SwitchIndex at : graph_.switches()) {
      if (changes.earlier(at) == no_switch) continue;
      const auto* link = graph_.link_at(at, old.tables.port(changes.earlier(at), lid));
      if (link != nullptr && changes.earlier_link(graph_.index_of(*link)) != GraphChanges::no_link)
        --result_.loads[graph_.index_of(*link)];
      tables().set(at, lid, no_route);
    }
  }

  std::optional<Breakage> list_gaps() && {
    std::vector<std::uint32_t> places(lid_count_);
    std::size_t found = 0;
    for (const auto& lids : dead_ends_) {
      found += lids.size();
      for (const Lid lid : lids) places[raw(lid)] = 1;
    }
    if (found > most_entries_) return std::nullopt;
    for (Lid lid{1}; raw(lid) < lid_count_; lid = lid + 1) {
      if (std::exchange(places[raw(lid)], result_.gaps.size()) != 0)
        result_.gaps.push_back({graph_.destination(lid), lid, {}});
    }
    for (const SwitchIndex at : graph_.switches()) {
      for (const Lid lid : dead_ends_[at]) result_.gaps[places[raw(lid)]].switches.push_back(at);
    }
    for (Breakage::Gap& gap : result_.gaps) {
      strike_upstream(gap);
      result_.entry_count += gap.switches.size();
    }
    return std::move(result_);
  }

  void strike_upstream(Breakage::Gap& gap) {
    for (std::size_t i = 0; i < gap.switches.size() && gap.switches.size() + 1 < graph_.size();
         ++i) {
      for (const auto& link : graph_.links(gap.switches[i])) {
        if (tables().port(link.to, gap.lid) != link.peer_port) continue;
        tables().set(link.to, gap.lid, no_route);
        --result_.loads[graph_.index_of(graph_.reverse(link))];
        gap.switches.push_back(link.to);
      }
    }
  }

  const SwitchGraph& graph_;
  std::size_t lid_count_;
  /// With more entries that lead nowhere, an engine would do better than a repair.
  std::size_t most_entries_;
  Breakage result_;
  /// By switch: the LIDs whose entry leads to no usable link.
  std::vector<std::vector<Lid>> dead_ends_;
};

}  // namespace

std::size_t count_loads(const SwitchGraph& graph, SwitchIndex at, std::span<const PortNumber> row,
                        std::span<std::uint32_t> loads) {
  std::array<std::array<std::uint32_t, 256>, 4> counts{};
  for (std::size_t lid = 0; lid < row.size(); ++lid) ++counts[lid % 4][row[lid]];
  std::size_t sum = 0;
  for (const auto& link : graph.links(at)) {
    std::uint32_t& load = loads[graph.index_of(link)];
    for (const auto& part : counts) load += part[link.port];
    sum += load;
  }
  return sum;
}

std::optional<Breakage> find_breakage(std::shared_ptr<const SwitchGraph> graph,
                                      const OldTable& old_table) {
  return BreakageFinder(std::move(graph)).check_all(old_table);
}

std::optional<Breakage> find_breakage(std::shared_ptr<const SwitchGraph> graph, const Routes& old,
                                      const GraphChanges& changes,
                                      std::span<const std::uint32_t> loads) {
  const Lid top = graph->subnet().lids.top();
  if (changes.moves_a_cable() || Lfts(0, top).block_count() != old.tables.block_count())
    return std::nullopt;
  for (Lid lid{1}; lid <= top; lid = lid + 1) {
    const auto* was = old.graph->destination(lid);
    const auto* now = graph->destination(lid);
    if (was != nullptr && now != nullptr && changes.later(was->home) != now->home)
      return std::nullopt;
  }
  return BreakageFinder(std::move(graph)).check_changes(old, changes, loads);
}

}  // namespace weft
