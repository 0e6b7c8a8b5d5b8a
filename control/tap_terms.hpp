#pragma once

#include <set>

#include "core/fabric/topology/subnet.hpp"
#include "messages/event.hpp"

namespace weft::control {

class Request;

/// What one subscriber has asked for.
struct TapTerms {
  /// The events that are kept for replay.
  static constexpr std::size_t history_size = 4096;
  static constexpr std::size_t most_nodes = 64;

  /// `subnet` is null if the fabric has not been explored yet. It throws `Refused` and `BadName`.
  static TapTerms of(const Request& request, const Subnet* subnet);

  bool traces() const { return topics.contains(Topic::mads) || topics.contains(Topic::messages); }
  bool filters_nodes() const { return !guids.empty() || !absent_names.empty(); }
  bool admits(const EventKind& kind) const {
    return kind.severity >= least && topics.contains(kind.topic);
  }
  bool admits(const Place& place) const;

  std::set<Topic> topics;
  Severity least = Severity::debug;
  /// The nodes that were asked for. Those that are not in the fabric go by their descriptions.
  std::set<Guid> guids;
  std::vector<std::string> absent_names;
  /// The names that stand for several nodes, and so for those too that come later.
  std::vector<std::string> patterns;
  std::size_t history = 0;
  /// Whether new events follow those of the history.
  bool follow = true;
  /// The position to resume after, and the lines from the stored history that go before that.
  std::optional<std::uint64_t> after;
  std::string backlog;
  /// There are more of those, so nothing else is sent, and the subscriber asks again.
  bool is_cut_short = false;
};

}  // namespace weft::control
