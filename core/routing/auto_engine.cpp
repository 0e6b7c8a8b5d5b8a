#include "core/routing/auto_engine.hpp"

#include "core/routing/tree/engines.hpp"

namespace weft {

RoutingResult route_auto(const RoutingInput& input) {
  RoutingResult result = route_ftree(input);
  const bool is_tree = std::holds_alternative<Routes>(result);
  if (!is_tree) result = route_updn(input);
  auto& routes = std::get<Routes>(result);
  routes.engine = is_tree ? "ftree" : "updn";
  routes.notes.insert(routes.notes.begin(), fmt::format("auto chose {}: the fabric is {} tree",
                                                        routes.engine, is_tree ? "a" : "no"));
  return result;
}

}  // namespace weft
