#pragma once

#include "messages/event.hpp"

namespace weft {

/// An actor has let the deadline pass for a batch of MADs from the fabric.
struct MadsNotTaken {
  static constexpr EventKind kind{Topic::daemon, "mads_not_taken", Severity::warning};
  std::string actor;

  std::string text() const {
    return fmt::format("the {} actor does not take the MADs that arrive for it", actor);
  }
  std::vector<Field> fields() const { return {{"actor", actor}}; }
};

}  // namespace weft
