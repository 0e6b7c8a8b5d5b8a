#include "core/routing/engines.hpp"

#include "core/base/text.hpp"
#include "core/routing/auto_engine.hpp"
#include "core/routing/general/engines.hpp"
#include "core/routing/tree/engines.hpp"

namespace weft {
namespace {

struct Entry {
  std::string_view name;
  RoutingResult (*route)(const RoutingInput&);
};

constexpr std::array entries{
    Entry{"auto", route_auto},     Entry{"minhop", route_minhop}, Entry{"updn", route_updn},
    Entry{"dnup", route_dnup},     Entry{"ftree", route_ftree},   Entry{"nue", route_nue},
    Entry{"dfsssp", route_dfsssp}, Entry{"sssp", route_sssp},     Entry{"lash", route_lash},
    Entry{"dor", route_dor},
};

}  // namespace

std::optional<Engine> find_engine(std::string_view name) {
  for (const Entry& entry : entries) {
    if (equal_ignoring_case(entry.name, name)) return Engine{std::string(entry.name), entry.route};
  }
  return std::nullopt;
}

std::vector<std::string_view> engine_names() {
  const auto names = entries | std::views::transform(&Entry::name);
  return {names.begin(), names.end()};
}

}  // namespace weft
