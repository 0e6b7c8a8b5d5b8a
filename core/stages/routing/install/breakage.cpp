#include "core/stages/routing/install/breakage.hpp"

#include <atomic>

#include "core/stages/routing/parallel.hpp"

namespace weft {
namespace {

using Endpoint = SwitchGraph::Endpoint;

class BreakageFinder {
 public:
  explicit BreakageFinder(std::shared_ptr<const SwitchGraph> graph)
      : graph_(*graph), dead_ends_(graph_.size()) {
    result_.routes = {.graph = std::move(graph),
                      .tables = {graph_.size(), graph_.subnet().lids.top()}};
    result_.loads.resize(graph_.links().size());
    owners_.resize(raw(result_.routes.tables.top()) + 1);
    for (const Endpoint& endpoint : graph_.endpoints())
      std::fill_n(owners_.begin() + raw(endpoint.lids.base), endpoint.lids.size(), &endpoint);
    for (std::size_t lid = 0; lid < owners_.size(); ++lid) {
      if (owners_[lid] == nullptr) unowned_.push_back(lid);
    }
  }

  std::optional<Breakage> run(const OldTable& old_table, std::size_t most_entries) && {
    std::atomic<std::size_t> found = 0;
    for_each_run(graph_.size(), 32, [&](std::size_t first, std::size_t end) {
      for (SwitchIndex at = first; at < end && found <= most_entries; ++at) {
        carry_over(at, old_table(graph_.node(at).guid()));
        found += dead_ends_[at].size();
      }
    });
    if (found > most_entries) return std::nullopt;

    std::vector<std::vector<SwitchIndex>> by_lid(owners_.size());
    for (const SwitchIndex at : graph_.switches()) {
      for (const std::uint16_t lid : dead_ends_[at]) by_lid[lid].push_back(at);
    }
    for (std::size_t lid = 0; lid < by_lid.size(); ++lid) {
      if (by_lid[lid].empty()) continue;
      auto& gap = result_.gaps.emplace_back(
          Breakage::Gap{owners_[lid], static_cast<Lid>(lid), std::move(by_lid[lid])});
      strike_upstream(gap);
      result_.entry_count += gap.switches.size();
    }
    return std::move(result_);
  }

 private:
  /// Copies a switch's table, and strikes out the entries that are wrong on their face.
  void carry_over(SwitchIndex at, std::span<const PortNumber> old) {
    const auto row = result_.routes.tables.row(at).first(owners_.size());
    std::copy_n(old.begin(), std::min(old.size(), row.size()), row.begin());
    for (const std::uint16_t lid : unowned_) row[lid] = no_route;

    // Counting is quicker than checking each entry, and most tables have nothing wrong.
    std::array<std::array<std::uint32_t, 256>, 4> counts{};
    for (std::size_t lid = 0; lid < row.size(); ++lid) ++counts[lid % 4][row[lid]];
    std::size_t sound = unowned_.size();
    for (const auto& link : graph_.links(at)) {
      std::uint32_t& load = result_.loads[graph_.index_of(link)];
      for (const auto& part : counts) load += part[link.port];
      sound += load;
    }
    bool delivers = true;
    for (const Endpoint& own : graph_.endpoints(at)) {
      const auto entries = row.subspan(raw(own.lids.base), own.lids.size());
      delivers &= std::ranges::count(entries, own.port) == std::ssize(entries);
      sound += entries.size();
    }
    if (delivers && sound == row.size()) return;

    for (std::size_t lid = 0; lid < row.size(); ++lid) {
      const Endpoint* owner = owners_[lid];
      if (owner == nullptr) continue;
      if (owner->home == at) {
        row[lid] = owner->port;
      } else if (graph_.link_at(at, row[lid]) == nullptr) {
        row[lid] = no_route;
        dead_ends_[at].push_back(lid);
      }
    }
  }

  void strike_upstream(Breakage::Gap& gap) {
    Lfts& tables = result_.routes.tables;
    for (std::size_t i = 0; i < gap.switches.size() && gap.switches.size() + 1 < graph_.size();
         ++i) {
      for (const auto& link : graph_.links(gap.switches[i])) {
        if (tables.port(link.to, gap.lid) != link.peer_port) continue;
        tables.set(link.to, gap.lid, no_route);
        --result_.loads[graph_.index_of(graph_.reverse(link))];
        gap.switches.push_back(link.to);
      }
    }
  }

  const SwitchGraph& graph_;
  Breakage result_;
  /// By LID.
  std::vector<const Endpoint*> owners_;
  std::vector<std::uint16_t> unowned_;
  /// By switch: the LIDs whose entry leads to no usable link.
  std::vector<std::vector<std::uint16_t>> dead_ends_;
};

}  // namespace

std::optional<Breakage> find_breakage(std::shared_ptr<const SwitchGraph> graph,
                                      const OldTable& old_table, std::size_t most_entries) {
  return BreakageFinder(std::move(graph)).run(old_table, most_entries);
}

}  // namespace weft
