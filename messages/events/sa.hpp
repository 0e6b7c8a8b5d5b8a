#pragma once

#include "core/base/text.hpp"
#include "messages/event.hpp"

namespace weft {

struct SaRequestRefused {
  static constexpr EventKind kind{Topic::sa, "request_refused", Severity::verbose};
  Place requester;
  std::string method;
  std::string attribute;
  std::uint16_t status = 0;
  std::string reason;
  /// The refusals of this severity that were left out since the one before.
  std::uint64_t left_out = 0;
  Severity severity = Severity::verbose;

  std::string text() const {
    return fmt::format(
        "refused a {} of {} from {}: {}{}", method, attribute, requester.to_string(), reason,
        left_out == 0 ? "" : fmt::format(" ({} not shown)", counted(left_out, "earlier refusal")));
  }
  std::vector<Field> fields() const {
    return {{"requester", requester},          {"method", method}, {"attribute", attribute},
            {"status", std::uint64_t{status}}, {"reason", reason}, {"left_out", left_out}};
  }
};

/// Published at most once a second.
struct SaOverloaded {
  static constexpr EventKind kind{Topic::sa, "overloaded", Severity::warning};
  /// The requests that met a full queue of the SA's, and those that were dropped for other causes.
  std::uint64_t busy = 0;
  std::uint64_t dropped = 0;
  /// The port that last met a full queue.
  std::optional<Place> sender;

  std::string text() const {
    return fmt::format(
        "the SA is overloaded, and has dropped {}{}", counted(busy + dropped, "request"),
        sender ? "; look for a client that floods it on " + sender->to_string() : "");
  }
  std::vector<Field> fields() const {
    std::vector<Field> all{{"busy", busy}, {"dropped", dropped}};
    if (sender) all.push_back({"sender", *sender});
    return all;
  }
};

struct SaStateLoaded {
  static constexpr EventKind kind{Topic::sa, "state_loaded", Severity::info};
  std::string path;
  std::uint64_t groups = 0;
  std::uint64_t services = 0;
  std::uint64_t subscriptions = 0;
  std::uint64_t aliases = 0;
  bool complete = false;

  std::string text() const {
    return fmt::format(
        "loaded {}, {}, {} and {} from {}{}", counted(groups, "multicast group"),
        counted(services, "service"), counted(subscriptions, "subscription"),
        counted(aliases, "alias GUID"), path,
        complete ? "" : "; it may lack the last changes, so hosts are told to register again");
  }
  std::vector<Field> fields() const {
    return {{"path", path},         {"groups", groups},
            {"services", services}, {"subscriptions", subscriptions},
            {"aliases", aliases},   {"complete", complete}};
  }
};

struct SubscriberSilent {
  static constexpr EventKind kind{Topic::sa, "subscriber_silent", Severity::verbose};
  Place port;

  std::string text() const {
    return fmt::format("{} answers no Report; the notices that waited for it are dropped",
                       port.to_string());
  }
  std::vector<Field> fields() const { return {{"port", port}}; }
};

struct AliasesNotWritten {
  static constexpr EventKind kind{Topic::sa, "aliases_not_written", Severity::warning};
  Place port;
  std::string cause;

  std::string text() const {
    return fmt::format("{} lacks its alias GUIDs: {}; the next sweep tries again", port.to_string(),
                       cause);
  }
  std::vector<Field> fields() const { return {{"port", port}, {"cause", cause}}; }
};

}  // namespace weft
