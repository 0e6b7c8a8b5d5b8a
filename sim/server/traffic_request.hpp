#pragma once

#include <string>

#include "sim/traffic/traffic.hpp"

namespace weft::sim {

/// What the words after `weft-sim ctl traffic` ask for.
struct TrafficRequest {
  /// The flows of one pattern: those from `first` up to `end`.
  struct Part {
    std::string name;
    Sl sl{};
    std::size_t first = 0;
    std::size_t end = 0;
  };

  std::vector<Part> parts;
  std::vector<Flow> flows;
  TrafficOptions options;
  bool by_packet = true;
  /// Whether each flow is to be listed.
  bool detailed = false;
  /// For how long the counters go on moving at the run's rates.
  std::chrono::seconds sustain{};
};

/// It throws `std::invalid_argument` with the cause. A word `path_sls=FILE` is followed by that
/// file's content.
TrafficRequest parse_traffic_request(const Fabric& fabric, std::span<const std::string> words);

}  // namespace weft::sim
