#pragma once

#include "core/base/text.hpp"
#include "messages/event.hpp"

namespace weft {

/// A run-time partition has been made, changed or deleted.
struct PartitionChanged {
  static constexpr EventKind kind{Topic::config, "partition_changed", Severity::info};
  /// Safe to print, as the name is.
  std::string author;
  std::string_view action;
  PKey pkey{};
  std::string name;
  std::vector<Guid> added;
  std::vector<Guid> removed;
  /// What the partition is like now. Empty if it is deleted.
  std::string settings;

  std::string text() const {
    const auto some = [](std::string_view verb, std::span<const Guid> ports) {
      constexpr std::size_t most = 8;
      if (ports.empty()) return std::string();
      return fmt::format(
          "; {} {}{}", verb, fmt::join(ports.first(std::min(ports.size(), most)), ", "),
          ports.size() > most ? fmt::format(" and {} more", ports.size() - most) : "");
    };
    return fmt::format(
        "{} {} partition {} ({}){}{}{}", author, settings.empty() ? "deletes" : "sets", name, pkey,
        settings.empty() ? "" : ": " + settings, some("adds", added), some("removes", removed));
  }
  std::vector<Field> fields() const {
    return {{"author", author},
            {"action", std::string(action)},
            {"pkey", fmt::format("{}", pkey)},
            {"name", name},
            {"added", fmt::format("{}", fmt::join(added, ","))},
            {"removed", fmt::format("{}", fmt::join(removed, ","))},
            {"deleted", settings.empty()},
            {"settings", settings}};
  }
};

/// A client of the API has not been let in. It comes at most once a second.
struct ApiLoginRefused {
  static constexpr EventKind kind{Topic::daemon, "api_login_refused", Severity::warning};
  std::string address;

  std::string text() const {
    return fmt::format("the API has refused a login from {}; compare it with api_users_file",
                       address);
  }
  std::vector<Field> fields() const { return {{"address", address}}; }
};

}  // namespace weft
