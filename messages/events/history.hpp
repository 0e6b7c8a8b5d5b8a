#pragma once

#include <ranges>

#include "core/base/text.hpp"
#include "messages/event.hpp"

namespace weft {

/// The configuration in force differs from the last one in the history.
struct ConfigurationChanged {
  static constexpr EventKind kind{Topic::config, "configuration_changed", Severity::info};
  static constexpr std::size_t most_told = 10;
  /// Each in words. Like the user, they are safe to print.
  std::vector<std::string> changes;
  /// Who asked for the reload. Empty after a restart or a takeover.
  std::string user;

  std::string text() const {
    return fmt::format("{}: {}{}",
                       user.empty() ? "the configuration has changed"
                                    : fmt::format("user {} has changed the configuration", user),
                       fmt::join(changes | std::views::take(most_told), "; "),
                       changes.size() > most_told ? "; `weft diff` has more" : "");
  }
  std::vector<Field> fields() const {
    return {{"changes", fmt::format("{}", fmt::join(changes, "\n"))}, {"user", user}};
  }
};

/// Events came faster than the disk took them.
struct HistoryGap {
  static constexpr EventKind kind{Topic::daemon, "history_gap", Severity::warning};
  std::uint64_t events = 0;

  std::string text() const {
    return fmt::format("the history lacks {}; check the disk of the cache folder",
                       counted(events, "earlier event"));
  }
  std::vector<Field> fields() const { return {{"events", events}}; }
};

}  // namespace weft
