#pragma once

#include "control/dispatcher.hpp"
#include "control/http/server.hpp"

namespace weft::control {

/// Serves the live page, which can change nothing, until the result is destroyed.
std::unique_ptr<http::Server> start_page(Dispatcher dispatcher, Descriptor listener);

}  // namespace weft::control
