#pragma once

#include "core/base/text.hpp"
#include "messages/event.hpp"

namespace weft {

struct CongestionProgrammed {
  static constexpr EventKind kind{Topic::qos, "congestion_programmed", Severity::info};
  std::uint64_t sets = 0;

  std::string text() const {
    return fmt::format("congestion control: {} written", counted(sets, "setting"));
  }
  std::vector<Field> fields() const { return {{"sets", sets}}; }
};

/// Ports that have not taken their congestion settings, and the first of them.
struct CongestionNotTaken {
  static constexpr EventKind kind{Topic::qos, "congestion_not_taken", Severity::warning};
  std::uint64_t ports = 0;
  Place port;
  std::string cause;

  std::string text() const {
    return fmt::format("congestion control is not in force at {}, such as {}: {}",
                       counted(ports, "port"), port.to_string(), cause);
  }
  std::vector<Field> fields() const { return {{"ports", ports}, {"port", port}, {"cause", cause}}; }
};

}  // namespace weft
