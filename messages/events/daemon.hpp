#pragma once

#include "messages/event.hpp"

namespace weft {

struct DaemonStarted {
  static constexpr EventKind kind{Topic::daemon, "started", Severity::info};
  std::string version;
  Guid port{};

  std::string text() const { return fmt::format("Weft {} started on port {}", version, port); }
  std::vector<Field> fields() const {
    return {{"version", version}, {"port_guid", fmt::format("{}", port)}};
  }
};

struct DaemonStopping {
  static constexpr EventKind kind{Topic::daemon, "stopping", Severity::info};
  std::string reason;
  Severity severity = Severity::info;

  std::string text() const { return "stopping: " + reason; }
  std::vector<Field> fields() const { return {{"reason", reason}}; }
};

struct ActorRestarted {
  static constexpr EventKind kind{Topic::daemon, "actor_restarted", Severity::error};
  std::string actor;
  std::string cause;

  std::string text() const {
    return fmt::format("the {} actor failed and was restarted: {}; `weft report` helps to find why",
                       actor, cause);
  }
  std::vector<Field> fields() const { return {{"actor", actor}, {"cause", cause}}; }
};

/// An actor has made no progress. It is restarted, or else the daemon stops.
struct ActorStuck {
  static constexpr EventKind kind{Topic::daemon, "actor_stuck", Severity::error};
  std::string actor;
  /// Empty unless a sweep was waiting for it.
  std::string stage;
  std::uint64_t seconds = 0;

  std::string text() const {
    return fmt::format("the {} actor is stuck{}: no progress for {} s", actor,
                       stage.empty() ? "" : " in the stage " + stage, seconds);
  }
  std::vector<Field> fields() const {
    return {{"actor", actor}, {"stage", stage}, {"seconds", seconds}};
  }
};

/// One actor has had no answer from another.
struct RequestFailed {
  static constexpr EventKind kind{Topic::daemon, "request_failed", Severity::warning};
  std::string actor;
  std::string cause;

  std::string text() const {
    return fmt::format("a request of the {} actor failed: {}", actor, cause);
  }
  std::vector<Field> fields() const { return {{"actor", actor}, {"cause", cause}}; }
};

/// Published for the first of a run of failures.
struct SendFailed {
  static constexpr EventKind kind{Topic::daemon, "send_failed", Severity::warning};
  Lid destination = no_lid;

  std::string text() const {
    return fmt::format("the local port did not take a MAD for LID {}", destination);
  }
  std::vector<Field> fields() const { return {{"lid", std::uint64_t{raw(destination)}}}; }
};

/// SMPs that went unanswered since the last such event, which comes at most 20 times a second.
struct SmpsMissed {
  static constexpr EventKind kind{Topic::sweep, "smps_missed", Severity::verbose};
  std::uint64_t retries = 0;
  std::uint64_t failures = 0;

  std::string text() const {
    return fmt::format("SMPs went unanswered: {} sent again, {} given up", retries, failures);
  }
  std::vector<Field> fields() const { return {{"retries", retries}, {"failures", failures}}; }
};

/// State could not be stored. The daemon goes on, and keeps trying.
struct FileNotWritten {
  static constexpr EventKind kind{Topic::daemon, "file_not_written", Severity::warning};
  std::string path;
  std::string cause;

  std::string text() const { return fmt::format("cannot write {}: {}", path, cause); }
  std::vector<Field> fields() const { return {{"path", path}, {"cause", cause}}; }
};

/// A file that could not be written now has been.
struct FileWritten {
  static constexpr EventKind kind{Topic::daemon, "file_written", Severity::info};
  std::string path;

  std::string text() const { return path + " has now been written"; }
  std::vector<Field> fields() const { return {{"path", path}}; }
};

/// An error or a warning about a file: configuration or stored state.
struct FileDiagnostic {
  static constexpr EventKind kind{Topic::config, "diagnostic", Severity::warning};
  Diagnostic diagnostic;
  Severity severity = diagnostic.severity;

  /// One line, so that grep finds the remedy too. The event's own severity says "warning".
  std::string text() const {
    const auto& [file, line, column, excerpt] = diagnostic.where;
    const std::string remedy = diagnostic.hint.empty() ? "" : "; " + diagnostic.hint;
    return Diagnostic{Severity::info, {file, line, column}, diagnostic.cause + remedy}.to_string();
  }
  std::vector<Field> fields() const {
    return {{"file", diagnostic.where.file},
            {"line", std::uint64_t{diagnostic.where.line}},
            {"column", std::uint64_t{diagnostic.where.column}},
            {"cause", diagnostic.cause},
            {"hint", diagnostic.hint}};
  }
};

struct Reloaded {
  static constexpr EventKind kind{Topic::config, "reloaded", Severity::info};
  bool accepted = false;
  Severity severity = accepted ? Severity::info : Severity::error;

  std::string text() const {
    return accepted ? "configuration reloaded"
                    : "reload refused: the last good configuration stays in force";
  }
  std::vector<Field> fields() const { return {{"accepted", accepted}}; }
};

}  // namespace weft
