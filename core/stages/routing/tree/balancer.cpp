#include "core/stages/routing/tree/balancer.hpp"

#include <mutex>
#include <numeric>

#include "core/stages/routing/parallel.hpp"
#include "core/stages/routing/preferences.hpp"
#include "core/stages/routing/settings.hpp"

namespace weft {
namespace {

/// The routes that cross a link, counted by source host and destination.
using Load = std::int64_t;

/// A destination, with the number that decides which of several choices it is dealt.
struct Target {
  const SwitchGraph::Endpoint* endpoint;
  std::uint32_t number;
};

/// The targets of one class on one switch, which share their ways.
struct Batch {
  SwitchIndex home;
  std::vector<Target> targets;
};

std::vector<Batch> make_batches(const SwitchGraph& graph, const DestinationClass& destinations) {
  std::vector<Batch> batches;
  std::vector<std::size_t> places(graph.size(), graph.size());
  std::uint32_t number = 0;
  for (const auto* endpoint : destinations.endpoints) {
    if (places[endpoint->home] == graph.size()) {
      places[endpoint->home] = batches.size();
      batches.push_back({endpoint->home});
    }
    batches[places[endpoint->home]].targets.push_back({endpoint, number++});
  }
  return batches;
}

/// By switch: how many consecutive numbers the tiers below it have already told apart.
std::vector<std::uint32_t> find_dividers(const SwitchGraph& graph, const Tiers& tiers,
                                         std::span<const SwitchIndex> upwards) {
  std::vector<std::uint32_t> dividers(graph.size(), 1);
  for (const SwitchIndex at : upwards) {
    std::vector<SwitchIndex> parents = neighbours_of(graph, at);
    std::erase_if(parents, [&](SwitchIndex other) { return tiers[other] <= tiers[at]; });
    const auto product = std::min<std::uint32_t>(dividers[at] * parents.size(), 0xffff);
    for (const SwitchIndex parent : parents) dividers[parent] = std::max(dividers[parent], product);
  }
  return dividers;
}

/// SplitMix64's finaliser: a random number that depends on its argument alone.
std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

class Balancer {
 public:
  Balancer(const RoutingInput& input, const WayRule& rule)
      : input_(input),
        graph_(*input.graph),
        finder_(input, rule),
        order_(order_by_pod(graph_, rule.tiers)),
        dividers_(find_dividers(graph_, rule.tiers, order_)),
        slowness_(slowness_prices(graph_)),
        top_(graph_.subnet().lids.top()),
        hosts_(count_senders(graph_)) {
    for (std::size_t low = 0; low <= raw(top_); low += band)
      bands_.emplace_back(std::min(band, raw(top_) + 1 - low) * graph_.size(), no_route);
    const std::vector<std::uint8_t> counted = counted_links(input);
    for (const auto& link : graph_.links()) {
      weights_.push_back(counted[ports_.size()] * graph_.cost(ports_.size()));
      ports_.push_back(link.port);
    }
  }

  Lfts run(bool refines) {
    for (const DestinationClass& destinations : classify_destinations(input_, order_)) {
      const std::vector<Batch> batches = make_batches(graph_, destinations);
      loads_.assign(graph_.links().size(), 0);
      for_each_run(batches.size(), 16, [&](std::size_t first, std::size_t end) {
        deal(std::span(batches).subspan(first, end - first));
      });
      if (refines && destinations.counted) refine(batches);
      for_each_run(batches.size(), 16, [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) spread_further_lids(batches[i]);
      });
    }
    return transpose();
  }

 private:
  /// The LIDs whose columns are in one piece.
  static constexpr std::size_t band = 4096;

  /// Every switch's port for one LID.
  PortNumber* column(Lid lid) { return &bands_[raw(lid) / band][raw(lid) % band * graph_.size()]; }

  std::uint32_t pick(std::uint32_t number, SwitchIndex at, std::uint32_t choices) const {
    if (const std::uint64_t seed = input_.settings.scatter_ports; seed != 0) {
      return scramble(scramble(seed << 32 | at) + number) % choices;
    }
    const std::uint32_t turn = number / dividers_[at];
    return (turn + (input_.settings.port_shifting ? turn / choices : 0)) % choices;
  }

  void deal(std::span<const Batch> batches) {
    Ways ways;
    std::vector<Load> loads(loads_.size());
    for (const Batch& batch : batches) {
      finder_.find(batch.home, ways);
      deal(batch, ways, loads);
    }
    const std::scoped_lock lock(mutex_);
    std::ranges::transform(loads_, loads, loads_.begin(), std::plus{});
  }

  void deal(const Batch& batch, const Ways& ways, std::span<Load> loads) {
    const std::size_t count = batch.targets.size();
    std::vector<PortNumber*> columns;
    for (const Target& target : batch.targets) {
      columns.push_back(column(target.endpoint->lids.base));
      columns.back()[batch.home] = target.endpoint->port;
    }
    std::vector<std::uint16_t> arriving(graph_.size() * count);
    std::vector<std::uint32_t> picks(count);
    // Switches that follow each other mostly pick alike, which saves the divisions.
    std::pair<std::size_t, std::size_t> picked_for;
    for (std::size_t place = ways.order.size() - 1; place > 0; --place) {
      const SwitchIndex at = ways.order[place];
      const auto choices = ways.choices(place);
      const decltype(picked_for) kind{dividers_[at], choices.size()};
      if (std::exchange(picked_for, kind) != kind || input_.settings.scatter_ports != 0) {
        for (std::size_t i = 0; i < count; ++i) {
          picks[i] = pick(batch.targets[i].number, at, choices.size());
        }
      }
      const std::uint32_t own = hosts_[at];
      const PortNumber* ports = ports_.data();
      std::uint16_t* flows = arriving.data();
      for (std::size_t i = 0; i < count; ++i) {
        const Ways::Choice choice = choices[picks[i]];
        if (const std::uint32_t flow = own + flows[at * count + i]; flow != 0) {
          loads[choice.link] += flow;
          flows[choice.to * count + i] += flow;
        }
        columns[i][at] = ports[choice.link];
      }
    }
  }

  /// Effort is counted in choices looked at, never in time, so that the result is always the same.
  void refine(std::span<const Batch> batches) {
    constexpr std::size_t most_effort = 400'000'000;
    constexpr std::size_t effort_between_checks = 4'000'000;
    constexpr Load least_gain_divisor = 5000;
    // A stride that shares no factor with the count samples the whole fabric between checks.
    std::size_t stride = batches.size() * 5 / 8 + 1;
    while (std::gcd(stride, batches.size()) > 1) ++stride;

    Ways ways;
    for (std::size_t effort = 0, next = 0; effort < most_effort;) {
      const std::size_t check_at = effort + effort_between_checks;
      Load before = 0;
      Load after = 0;
      for (std::size_t done = 0; done < batches.size() && effort < check_at; ++done) {
        next = (next + stride) % batches.size();
        finder_.find(batches[next].home, ways);
        effort += graph_.links().size();
        for (const Target& target : batches[next].targets) {
          PortNumber* ports = column(target.endpoint->lids.base);
          before += shift_load(ways, ports, -1);
          choose_least_loaded(ways, ports);
          after += shift_load(ways, ports, +1);
          effort += ways.all_choices.size() + ways.order.size();
        }
      }
      if (before - after <= before / least_gain_divisor) return;
    }
  }

  /// What one more route would pay on a link: the routes that it meets, weighed by the rate.
  Load price(std::uint32_t link) const {
    return loads_[link] * weights_[link] + static_cast<Load>(slowness_[link]);
  }

  /// Adds or takes away one destination's routes, and returns what they pay.
  Load shift_load(const Ways& ways, const PortNumber* ports, int sign) {
    flows_ = hosts_;
    Load paid = 0;
    for (const SwitchIndex at : ways.order | std::views::drop(1) | std::views::reverse) {
      const Load flow = flows_[at];
      if (flow == 0) continue;
      const auto& link = *graph_.link_at(at, ports[at]);
      const auto index = graph_.index_of(link);
      flows_[link.to] += flow;
      if (sign < 0) loads_[index] -= flow;
      paid += flow * price(index);
      if (sign > 0) loads_[index] += flow;
    }
    return paid;
  }

  /// A switch keeps its port unless another is strictly better.
  void choose_least_loaded(const Ways& ways, PortNumber* ports) {
    costs_.assign(graph_.size(), 0);
    const auto cost_of = [&](std::uint32_t link, SwitchIndex to) {
      return price(link) + costs_[to];
    };
    for (std::size_t place = 1; place < ways.order.size(); ++place) {
      const SwitchIndex at = ways.order[place];
      const auto& current = *graph_.link_at(at, ports[at]);
      std::uint32_t best = graph_.index_of(current);
      Load least = cost_of(best, current.to);
      for (const auto& [link, to] : ways.choices(place)) {
        const Load cost = cost_of(link, to);
        best = cost < least ? link : best;
        least = std::min(cost, least);
      }
      costs_[at] = least;
      ports[at] = ports_[best];
    }
  }

  /// Each further LID of a port takes the next choice, which leads to another switch if one does.
  void spread_further_lids(const Batch& batch) {
    Ways ways;
    for (const Target& target : batch.targets) {
      const LidRange lids = target.endpoint->lids;
      if (lids.size() > 1 && ways.order.empty()) finder_.find(batch.home, ways);
      for (unsigned offset = 1; offset < lids.size(); ++offset) {
        const PortNumber* base = column(lids.base);
        PortNumber* ports = column(lids.base + offset);
        ports[batch.home] = base[batch.home];
        for (std::size_t place = 1; place < ways.order.size(); ++place) {
          const SwitchIndex at = ways.order[place];
          const auto choices = ways.choices(place);
          const auto taken = std::ranges::find(
              choices, base[at], [&](const auto& choice) { return ports_[choice.link]; });
          // Once the tier below has gone round, this one must not go round with it.
          const unsigned steps = offset + (dividers_[at] > 1 ? offset / dividers_[at] : 0);
          ports[at] = ports_[choices[(taken - choices.begin() + steps) % choices.size()].link];
        }
      }
    }
  }

  /// Each band is freed once it is in the rows, whose pages take memory only as they are filled.
  /// So the tables are never held twice.
  Lfts transpose() {
    constexpr std::size_t tile = sizeof(LftBlock);
    const std::size_t height = graph_.size();
    Lfts tables(height, top_);
    std::vector<std::vector<PortNumber>> rows(height);
    for (auto& row : rows) row.reserve(tables.block_count() * tile);
    for (auto& columns : bands_) {
      const std::size_t width = columns.size() / std::max<std::size_t>(height, 1);
      for_each_run(height, tile, [&](std::size_t first, std::size_t end) {
        for (std::size_t low = 0; low < width; low += tile) {
          for (SwitchIndex at = first; at < end; ++at) {
            std::array<PortNumber, tile> block{};
            const std::size_t count = std::min(tile, width - low);
            for (std::size_t i = 0; i < count; ++i) block[i] = columns[(low + i) * height + at];
            rows[at].insert(rows[at].end(), block.begin(), block.begin() + count);
          }
        }
      });
      columns = std::vector<PortNumber>();
    }
    for (const SwitchIndex at : graph_.switches())
      std::ranges::copy(std::exchange(rows[at], {}), tables.row(at).begin());
    return tables;
  }

  const RoutingInput& input_;
  const SwitchGraph& graph_;
  const WayFinder finder_;
  const std::vector<SwitchIndex> order_;
  const std::vector<std::uint32_t> dividers_;
  const std::vector<std::uint64_t> slowness_;
  const Lid top_;
  /// By LID and then by switch, since the work goes destination by destination.
  std::vector<std::vector<PortNumber>> bands_;
  const std::vector<std::uint32_t> hosts_;
  /// By link: its cost, or 0 if its load does not count.
  std::vector<std::uint32_t> weights_;
  std::vector<PortNumber> ports_;
  std::vector<Load> loads_;
  std::mutex mutex_;
  std::vector<std::uint32_t> flows_;
  std::vector<Load> costs_;
};

}  // namespace

Lfts balance_routes(const RoutingInput& input, const WayRule& rule) {
  return Balancer(input, rule).run(input.settings.scatter_ports == 0);
}

Lfts deal_routes(const RoutingInput& input, const WayRule& rule) {
  return Balancer(input, rule).run(false);
}

}  // namespace weft
