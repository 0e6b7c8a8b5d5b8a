#include "core/stages/routing/engines.hpp"

#include "core/base/text.hpp"
#include "core/stages/routing/auto_engine.hpp"
#include "core/stages/routing/file_engine.hpp"
#include "core/stages/routing/general/engines.hpp"
#include "core/stages/routing/preferences.hpp"
#include "core/stages/routing/settings.hpp"
#include "core/stages/routing/torus/engine.hpp"
#include "core/stages/routing/tree/engines.hpp"

namespace weft {
namespace {

/// Groups of settings that an engine may follow, as bits.
namespace follows {
constexpr unsigned nothing = 0;
constexpr unsigned roots = 1U << 0;
constexpr unsigned ids = 1U << 1;
constexpr unsigned classes = 1U << 2;
constexpr unsigned port_order = 1U << 3;
constexpr unsigned weights = 1U << 4;
constexpr unsigned throttling = 1U << 5;
constexpr unsigned dealing = 1U << 6;
constexpr unsigned tables = 1U << 7;

constexpr unsigned search = classes | port_order | throttling;
constexpr unsigned balancer = search | weights | dealing;
}  // namespace follows

struct Entry {
  std::string_view name;
  RoutingResult (*route)(const RoutingInput&);
  unsigned followed = follows::nothing;
};

constexpr std::array entries{
    Entry{"auto", route_auto},
    Entry{"minhop", route_minhop, follows::balancer},
    Entry{"updn", route_updn, follows::balancer | follows::roots | follows::ids},
    Entry{"dnup", route_dnup, follows::balancer | follows::ids},
    Entry{"ftree", route_ftree, follows::balancer | follows::roots | follows::ids},
    Entry{"nue", route_nue, follows::search},
    Entry{"dfsssp", route_dfsssp, follows::search},
    Entry{"sssp", route_sssp, follows::search},
    Entry{"lash", route_lash, follows::classes | follows::port_order},
    Entry{"dor", route_dor, follows::search | follows::weights},
    Entry{"file", route_from_file, follows::tables},
    Entry{torus_engine_name, route_torus},
};

const Entry* find_entry(std::string_view name) {
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return equal_ignoring_case(entry.name, name); });
  return found == entries.end() ? nullptr : &*found;
}

}  // namespace

std::optional<Engine> find_engine(std::string_view name) {
  const Entry* entry = find_entry(name);
  if (entry == nullptr) return std::nullopt;
  return Engine{std::string(entry->name), entry->route};
}

std::vector<std::string_view> engine_names() {
  const auto names = entries | std::views::transform(&Entry::name);
  return {names.begin(), names.end()};
}

std::vector<std::string_view> keys_not_followed(std::string_view engine,
                                                const RoutingInput& input) {
  const Entry* entry = find_entry(engine);
  const RoutingSettings& settings = input.settings;
  const RoutingFiles& files = files_of(input);
  std::vector<std::string_view> keys;
  const auto check = [&](std::string_view key, bool is_set, unsigned group) {
    if (is_set && entry != nullptr && (entry->followed & group) == 0) keys.push_back(key);
  };
  check("root_guid_file", !files.roots.empty(), follows::roots);
  check("ids_guid_file", !files.ids.empty(), follows::ids);
  check("cn_guid_file", !files.compute_nodes.empty(), follows::classes);
  check("io_guid_file", !files.io_nodes.empty(), follows::classes);
  check("guid_routing_order_file", !files.routing_order.empty(), follows::classes);
  check("port_profile_switch_nodes", settings.port_profile_switch_nodes, follows::classes);
  check("port_search_ordering_file", !files.port_orders.empty(), follows::port_order);
  check("hop_weights_file", !files.hop_weights.empty(), follows::weights);
  check("avoid_throttled_links", settings.avoid_throttled_links, follows::throttling);
  check("port_prof_ignore_file", !files.uncounted_ports.empty(), follows::dealing);
  check("port_shifting", settings.port_shifting, follows::dealing);
  check("scatter_ports", settings.scatter_ports != 0, follows::dealing);
  check("lfts_file", files.tables.has_value(), follows::tables);
  return keys;
}

}  // namespace weft
