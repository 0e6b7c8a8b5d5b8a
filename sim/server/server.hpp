#pragma once

#include <functional>
#include <string>

#include "sim/simulator.hpp"

namespace weft::sim {

/// Serves a simulator in real time on a Unix socket that only its owner may use, until SIGINT or
/// SIGTERM. It calls `ready` once clients can connect, and throws if it cannot listen.
void serve(Simulator& simulator, const std::string& socket_path,
           const std::function<void()>& ready);

}  // namespace weft::sim
