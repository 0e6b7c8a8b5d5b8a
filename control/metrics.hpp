#pragma once

#include "control/dispatcher.hpp"

namespace weft::control {

/// What the tap adds to the metrics.
struct TapFigures {
  std::uint64_t subscribers = 0;
  std::uint64_t lost = 0;
};

/// The whole HTTP response to a request that begins with `head`. It asks the daemon's actors.
std::string metrics_response(const Dispatcher& dispatcher, std::string_view head, TapFigures tap);

}  // namespace weft::control
