#pragma once

#include "control/dispatcher.hpp"
#include "control/http/message.hpp"

namespace weft::control {

/// What the tap adds to the metrics.
struct TapFigures {
  std::uint64_t subscribers = 0;
  std::uint64_t lost = 0;
};

/// It asks the daemon's actors.
http::Response metrics_response(const Dispatcher& dispatcher, const http::Request& request,
                                TapFigures tap);

}  // namespace weft::control
