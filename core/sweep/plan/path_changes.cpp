#include "core/sweep/plan/path_changes.hpp"

#include <map>
#include <mutex>
#include <set>

#include "core/fabric/discovery/changes.hpp"
#include "core/fabric/topology/aggregation_node.hpp"
#include "core/stages/routing/parallel.hpp"

namespace weft {
namespace {

/// One host's port in both views.
struct Host {
  PathEnd before;
  PathEnd after;
};

/// Hosts for which one can stand.
using HostClass = std::vector<Host>;

/// Which hosts count as alike: those of one policy and P_Key set, and perhaps of one switch.
enum class Grain : std::uint8_t { policy, place };

void add_traits(std::vector<std::uint64_t>& traits, const SubnetView& view, PortIndex port,
                Grain grain) {
  traits.push_back(view.pkeys->set_of(port));
  traits.push_back(view.policy ? view.policy->class_of(port) : 0);
  traits.push_back(std::bit_cast<std::uint64_t>(view.qos->sl2vl(port, 0)));
  if (grain == Grain::policy) return;
  const SwitchGraph& graph = *view.routes->graph;
  const SwitchIndex home = graph.home_of(port);
  traits.push_back(home);
  if (home == no_switch) return traits.push_back(port);
  const PortNumber input = view.topology().port(view.topology().port(port).peer).number;
  for (const PortIndex exit : graph.node(home).ports()) {
    if (!view.qos->depends_on_input(exit)) continue;
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      if (view.qos->sl2vl(exit, input)[Sl{sl}] == drop_vl) traits.push_back(exit * sl_count + sl);
    }
  }
}

/// Whether routes join all hosts and have no say in an SL, so that a host's place does not matter.
bool is_the_same_everywhere(const SubnetView& view) {
  const SwitchGraph& graph = *view.routes->graph;
  const Topology& topology = view.topology();
  const auto drops_an_sl = [&](PortIndex port) {
    if (!view.subnet->parameters[port].usable || !topology.node_of(port).is_switch()) return false;
    const Sl2VlMap& map = view.qos->sl2vl(port, 0);
    const auto is_dropped = [&](std::uint8_t sl) { return map[Sl{sl}] == drop_vl; };
    return topology.port(port).number != 0 &&
           (view.qos->depends_on_input(port) ||
            std::ranges::any_of(std::views::iota(0U, unsigned{sl_count}), is_dropped));
  };
  const auto has_no_switch = [&](PortIndex port) { return graph.home_of(port) == no_switch; };
  return view.reaches_all_hosts && !view.routes->hooks->shapes_path_sl() && graph.is_connected() &&
         std::ranges::none_of(topology.end_ports(), has_no_switch) &&
         (!view.qos->enabled() || std::ranges::none_of(topology.port_indices(), drops_an_sl));
}

class PathComparison {
 public:
  PathComparison(const PathResolver& before, const PathResolver& after)
      : before_(before), after_(after) {
    const Subnet& old = *before.view().subnet;
    const Subnet& next = *after.view().subnet;
    for (const PortIndex port : old.topology->port_indices()) {
      if (!old.lids.of(port).assigned() || !is_host_port(*old.topology, port)) continue;
      const PortIndex same = same_port(*old.topology, port, *next.topology);
      if (same != no_port && next.lids.of(same).assigned())
        hosts_.push_back({{port, old.lids.of(port).base}, {same, next.lids.of(same).base}});
    }
  }

  std::vector<HostClass> each_alone() const {
    std::vector<HostClass> classes;
    classes.reserve(hosts_.size());
    for (const Host& host : hosts_) classes.push_back({host});
    return classes;
  }

  std::vector<HostClass> classes(Grain grain) const {
    std::map<std::vector<std::uint64_t>, std::size_t> places;
    std::vector<HostClass> classes;
    for (const Host& host : hosts_) {
      std::vector<std::uint64_t> traits;
      add_traits(traits, before_.view(), host.before.port, grain);
      add_traits(traits, after_.view(), host.after.port, grain);
      const auto [place, is_new] = places.try_emplace(std::move(traits), classes.size());
      if (is_new) classes.emplace_back();
      classes[place->second].push_back(host);
    }
    return classes;
  }

  /// Each class of destinations lies within one class of sources.
  void compare(const QueryTraits& query, std::span<const HostClass> sources,
               std::span<const HostClass> destinations, std::vector<PathChange>& changes) const {
    Tally total;
    std::mutex mutex;
    for_each_run(sources.size(), 1, [&](std::size_t first, std::size_t end) {
      Tally part;
      for (const HostClass& source : sources.subspan(first, end - first))
        compare_from(query, source, destinations, part);
      const std::scoped_lock lock(mutex);
      for (const auto& [kind, change] : part) add(total, change);
    });
    std::ranges::copy(total | std::views::values, std::back_inserter(changes));
  }

 private:
  using Tally = std::map<std::tuple<std::optional<Sl>, std::optional<Sl>, PathRefusal>, PathChange>;

  /// The example is the lowest pair, whichever thread found it.
  static void add(Tally& tally, const PathChange& change) {
    const auto [place, is_new] =
        tally.try_emplace({change.before, change.after, change.example.refusal}, change);
    if (is_new) return;
    const auto ends = [](const PathDecision& path) {
      return std::pair{path.source.port, path.destination.port};
    };
    place->second.pairs += change.pairs;
    if (ends(change.example) < ends(place->second.example)) place->second.example = change.example;
  }

  void compare_from(const QueryTraits& query, const HostClass& sources,
                    std::span<const HostClass> destinations, Tally& tally) const {
    const auto old_query = before_.prepare({query});
    const auto new_query = after_.prepare({query});
    const auto sl_of = [](const PathDecision& path) {
      return path.found() ? std::optional(path.sl) : std::nullopt;
    };
    const auto port_of = [](const Host& host) { return host.before.port; };
    for (const HostClass& targets : destinations) {
      const Host& to = targets.front();
      const bool within = std::ranges::binary_search(sources, port_of(to), {}, port_of);
      const std::uint64_t pairs = (sources.size() - (within ? 1 : 0)) * targets.size();
      if (pairs == 0) continue;
      const Host& from = sources[port_of(sources[0]) == port_of(to) ? 1 : 0];
      const auto was = sl_of(before_.resolve(old_query, from.before, to.before));
      const PathDecision path = after_.resolve(new_query, from.after, to.after);
      if (was != sl_of(path)) add(tally, {query, was, sl_of(path), pairs, path});
    }
  }

  const PathResolver& before_;
  const PathResolver& after_;
  /// In the order of their ports.
  std::vector<Host> hosts_;
};

std::string_view text_of(const std::shared_ptr<const SourceText>& source) {
  return source ? source->text() : std::string_view();
}

bool follow_the_same_files(const SubnetView& a, const SubnetView& b) {
  const auto policy_text = [](const SubnetView& view) {
    return text_of(view.policy ? view.policy->policy().source : nullptr);
  };
  return policy_text(a) == policy_text(b) && a.qos->enabled() == b.qos->enabled() &&
         text_of(a.pkeys->config().source) == text_of(b.pkeys->config().source);
}

template <class T>
std::optional<T> first_of(const RangeSet& set) {
  return set.empty() ? std::nullopt : std::optional(static_cast<T>(set.ranges().front().first));
}

}  // namespace

std::vector<QueryTraits> telling_queries(const SubnetView& before, const SubnetView& after) {
  if (follow_the_same_files(before, after)) return {};
  using Key =
      std::tuple<std::optional<std::uint64_t>, std::optional<std::uint16_t>, std::optional<PKey>>;
  std::set<Key> keys;
  for (const SubnetView* view : {&before, &after}) {
    for (const Partition& partition : view->pkeys->config().partitions) {
      if (partition.pkey != default_pkey) keys.emplace(std::nullopt, std::nullopt, partition.pkey);
    }
    if (!view->policy) continue;
    for (const MatchRule& rule : view->policy->policy().rules) {
      keys.emplace(first_of<std::uint64_t>(rule.service_ids),
                   first_of<std::uint16_t>(rule.qos_classes), first_of<PKey>(rule.pkeys));
    }
  }
  keys.erase(Key{});
  std::vector<QueryTraits> queries;
  queries.reserve(keys.size());
  for (const auto& [service_id, qos_class, pkey] : keys)
    queries.push_back({service_id, qos_class, pkey});
  return queries;
}

PathChanges compare_paths(const PathResolver& before, const PathResolver& after,
                          std::span<const QueryTraits> queries, std::uint64_t budget) {
  const PathComparison comparison(before, after);
  const bool ignores_places =
      is_the_same_everywhere(before.view()) && is_the_same_everywhere(after.view());
  const auto by_policy = comparison.classes(Grain::policy);
  const auto hosts = ignores_places ? by_policy : comparison.each_alone();
  const auto by_place = ignores_places ? by_policy : comparison.classes(Grain::place);
  PathChanges result;
  const auto compare = [&](std::span<const QueryTraits> some) {
    const auto fits = [&](const auto& sources, const auto& destinations) {
      return sources.size() * destinations.size() * some.size() <= budget;
    };
    const auto* sources = &by_place;
    const auto* destinations = &hosts;
    if (!fits(*sources, *destinations)) destinations = &by_place;
    if (!fits(*sources, *destinations)) sources = destinations = &by_policy;
    result.exact &= destinations == &hosts;
    const std::uint64_t each = std::max<std::uint64_t>(sources->size() * destinations->size(), 1);
    for (const QueryTraits& query :
         some | std::views::take(std::max<std::uint64_t>(budget / each, 1)))
      comparison.compare(query, *sources, *destinations, result.changes);
  };
  compare(std::array{QueryTraits{}});
  compare(queries);
  return result;
}

}  // namespace weft
