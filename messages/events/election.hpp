#pragma once

#include "core/cluster/election/sm_info.hpp"
#include "messages/event.hpp"

namespace weft {

/// This SM has a new state, or is master in a new epoch.
struct RoleChanged {
  static constexpr EventKind kind{Topic::election, "role_changed", Severity::info};
  SmState state = SmState::discovering;
  std::uint32_t epoch = 0;
  /// The SM that is followed, or that was master before. 0 if there is none.
  Guid other{};
  std::string cause;

  std::string text() const { return fmt::format("now {}: {}", to_string(state), cause); }
  std::vector<Field> fields() const {
    return {{"role", std::string(to_string(state))},
            {"epoch", std::uint64_t{epoch}},
            {"other_port_guid", fmt::format("{}", other)},
            {"cause", cause}};
  }
};

/// Another SM has a wrong key, is master too, or sent a request that was refused.
struct OtherSmProblem {
  static constexpr EventKind kind{Topic::election, "other_sm_problem", Severity::warning};
  Guid port{};
  std::string problem;

  std::string text() const { return problem; }
  std::vector<Field> fields() const {
    return {{"port_guid", fmt::format("{}", port)}, {"problem", problem}};
  }
};

}  // namespace weft
