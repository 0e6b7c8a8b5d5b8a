#pragma once

#include <functional>
#include <variant>

#include "core/stages/qos/settings.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

struct RoutingSettings;

/// All that an engine may depend on.
struct RoutingInput {
  std::shared_ptr<const SwitchGraph> graph;
  const RoutingSettings& settings;
  const QosSettings& qos;
};

/// Why an engine cannot route a fabric, in words for the operator.
struct Refusal {
  std::string reason;
};

using RoutingResult = std::variant<Routes, Refusal>;

/// An engine is a pure function: the same input gives the same routes, on any number of threads.
struct Engine {
  std::string name;
  std::function<RoutingResult(const RoutingInput&)> route;
};

}  // namespace weft
