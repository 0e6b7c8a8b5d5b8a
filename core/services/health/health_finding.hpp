#pragma once

#include <chrono>

#include "core/inspect/cabling/finding.hpp"

namespace weft {

/// One thing that is wrong with the fabric, for `weft health`.
struct HealthFinding {
  using Date = std::chrono::system_clock::time_point;

  /// The worse comes first, and a cause before what it may bring about. The names are for tools,
  /// and never change.
  enum class Kind : std::uint8_t {
    switch_lost,
    silent_node,
    slow_receiver,
    bit_errors,
    flapping,
    link_down,
    narrow_link,
    slow_link,
    cabling,
    silent_agent,
    discards,
    error_traps,
    refused_joins,
    overloaded_link,
    congestion,
  };
  static constexpr unsigned kind_count = 15;
  static constexpr std::size_t most_hosts_named = 8;

  Kind kind = Kind::bit_errors;
  /// A node, or a port and then the far end of its cable. Their GUIDs are node GUIDs.
  std::vector<Finding::Site> ends;
  /// What is wrong, what shows it, and what to do. All three are safe to print.
  std::string text;
  std::string evidence;
  std::string advice;
  /// When it was first and last seen. Either is zero if it is not known.
  Date since;
  Date last_seen;
  /// The host ports that suffer from it, and the first of their names, which are safe to print.
  std::uint64_t host_count = 0;
  std::vector<std::string> hosts;
  /// Orders the findings of one kind: the greater is worse. For bit errors it is their rate.
  double weight = 0;
};

std::string_view to_string(HealthFinding::Kind kind);

/// Puts the worst first.
void sort_findings(std::vector<HealthFinding>& findings);

}  // namespace weft
