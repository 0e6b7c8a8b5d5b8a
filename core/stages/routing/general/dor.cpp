#include "core/stages/routing/general/dimension_order.hpp"
#include "core/stages/routing/general/engines.hpp"
#include "core/stages/routing/general/layer_vls.hpp"
#include "core/stages/routing/preferences.hpp"

namespace weft {

RoutingResult route_dor(const RoutingInput& input) {
  using namespace general;
  const Network network(input, false);
  Paths paths(network, input);
  route_in_dimension_order(paths, link_weights(input));
  // The tree is made of the routes to its root. Away from the root it turns into a lower dimension
  // only at the root's own coordinate in that dimension, and a cycle would need a second such
  // place.
  const SpanningTree tree(network, root_candidates(network, 1).front());
  return make_routes(input, "dor", paths, &tree);
}

}  // namespace weft
