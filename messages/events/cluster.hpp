#pragma once

#include "messages/event.hpp"

namespace weft {

/// The link to another member, or that member's copy of the state, has changed.
struct MemberChanged {
  static constexpr EventKind kind{Topic::election, "member_changed", Severity::info};
  std::string member;
  Guid port{};
  /// `joined`, `lost`, `in_sync`, `resync`, `too_large` or `agrees`.
  std::string change;
  /// Completes a sentence about the member.
  std::string meaning;
  Severity severity = Severity::info;

  std::string text() const { return fmt::format("member {} (port {}) {}", member, port, meaning); }
  std::vector<Field> fields() const {
    return {{"member", member}, {"port_guid", fmt::format("{}", port)}, {"change", change}};
  }
};

/// Another member would program the fabric differently.
struct ConfigurationDiffers {
  static constexpr EventKind kind{Topic::election, "configuration_differs", Severity::warning};
  std::string member;
  Guid port{};
  /// The names of the keys, and never their values.
  std::string keys;

  std::string text() const {
    return fmt::format(
        "member {} (port {}) is configured differently, so a failover would change the fabric: {}; "
        "give all members the same values and files, and reload them",
        member, port, keys);
  }
  std::vector<Field> fields() const {
    return {{"member", member}, {"port_guid", fmt::format("{}", port)}, {"keys", keys}};
  }
};

/// A new master keeps partitions or QoS that are not those of its own files.
struct PolicyInherited {
  static constexpr EventKind kind{Topic::config, "policy_inherited", Severity::warning};
  /// The names of the keys that differ.
  std::string keys;

  std::string text() const {
    return fmt::format(
        "the last master's partitions and QoS stay in force, though this member's files differ: "
        "{}; `weft reload` puts its own in force",
        keys);
  }
  std::vector<Field> fields() const { return {{"keys", keys}}; }
};

/// No link came of an attempt, or one was cut off.
struct MemberRefused {
  static constexpr EventKind kind{Topic::election, "member_refused", Severity::warning};
  std::string address;
  std::string cause;

  std::string text() const { return fmt::format("no cluster link with {}: {}", address, cause); }
  std::vector<Field> fields() const { return {{"address", address}, {"cause", cause}}; }
};

/// What a member that has become master has of the last master's SA state.
struct StateInherited {
  static constexpr EventKind kind{Topic::election, "state_inherited", Severity::info};
  /// Whether it is sure to be all that clients were told.
  bool complete = false;
  std::uint64_t groups = 0;
  std::uint64_t services = 0;
  std::uint64_t subscriptions = 0;
  std::uint64_t aliases = 0;
  /// Why records could not be read, if that is so.
  std::string fault;
  Severity severity = Severity::info;

  std::string text() const {
    return fmt::format(
        "taking over with the last master's groups ({}), services ({}), subscriptions ({}) and "
        "aliases ({}); {}{}{}",
        groups, services, subscriptions, aliases, fault, fault.empty() ? "" : "; ",
        complete ? "nothing is missing" : "some may be missing, so hosts will register again");
  }
  std::vector<Field> fields() const {
    return {{"complete", complete},           {"groups", groups},   {"services", services},
            {"subscriptions", subscriptions}, {"aliases", aliases}, {"fault", fault}};
  }
};

/// A certificate that this member has read at its start.
struct CertificateRead {
  static constexpr EventKind kind{Topic::election, "certificate_read", Severity::verbose};
  /// The key that names its file.
  std::string key;
  /// Unix time.
  std::uint64_t expires = 0;

  std::string text() const {
    return fmt::format("the certificate in {} expires at Unix time {}", key, expires);
  }
  std::vector<Field> fields() const { return {{"key", key}, {"expires", expires}}; }
};

}  // namespace weft
