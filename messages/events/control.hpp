#pragma once

#include "messages/event.hpp"

namespace weft {

/// Where the operator's tools reach the daemon, or why they cannot.
struct ControlOpened {
  static constexpr EventKind kind{Topic::daemon, "control_socket", Severity::verbose};
  /// Empty if there is no socket.
  std::string path;
  std::string problem;
  Severity severity = Severity::verbose;

  std::string text() const {
    return path.empty() ? "weft cannot reach this daemon: " + problem
                        : "the control socket is " + path;
  }
  std::vector<Field> fields() const { return {{"path", path}, {"problem", problem}}; }
};

/// An operator has asked for a change.
struct CommandGiven {
  static constexpr EventKind kind{Topic::daemon, "command", Severity::info};
  std::string command;
  /// What it applies to, safe to print. May be empty.
  std::string subject;
  std::uint64_t uid = 0;
  /// The name of that user, safe to print.
  std::string user;
  /// The nodes and ports that the subject names.
  std::vector<Place> targets;

  std::string text() const {
    return fmt::format("user {} asks to {}{}{}", user, command, subject.empty() ? "" : " ",
                       subject);
  }
  std::vector<Field> fields() const {
    std::vector<Field> all{
        {"command", command}, {"subject", subject}, {"uid", uid}, {"user", user}};
    // Filters go by all of them, and JSON keeps the last of a name.
    for (const Place& target : targets) all.push_back({"target", target});
    return all;
  }
};

}  // namespace weft
