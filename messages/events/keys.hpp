#pragma once

#include "messages/event.hpp"

namespace weft {

struct KeyRotation {
  static constexpr EventKind kind{Topic::daemon, "key_rotation", Severity::info};
  /// Whether every port that could be reached has the new key.
  bool done = false;

  std::string text() const {
    return done ? "every port that answers has its new M_Key"
                : "the new M_Key is stored, and ports are being given it";
  }
  std::vector<Field> fields() const { return {{"done", done}}; }
};

}  // namespace weft
