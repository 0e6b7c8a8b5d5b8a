#pragma once

#include <array>
#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/port_id.hpp"

namespace weft {

/// A link that has gone down and not come back.
struct DownLink {
  struct End {
    Guid node{};
    std::string name;
    PortNumber port = 0;
    bool is_switch = false;

    bool operator==(const End&) const = default;
  };

  std::array<End, 2> ends;
  std::chrono::system_clock::time_point since;

  bool operator==(const DownLink&) const = default;
};

/// What has happened to a fabric's links. Its times are dates, so that they hold on another host.
struct LinkHistory {
  using Date = std::chrono::system_clock::time_point;

  /// A link that stays away for this long has been removed for good.
  static constexpr std::chrono::hours memory{30 * 24};

  struct Flaps {
    unsigned faults = 0;
    Date last_fault;

    bool operator==(const Flaps&) const = default;
  };

  /// By the lower end of each link between switches that `Quarantine` remembers.
  std::map<PortId, Flaps> flaps;
  /// In the order in which they went.
  std::vector<DownLink> lost;

  /// Adds the links that `before`, which may be null, has and `after` lacks. It forgets those of
  /// which an end has a cable again.
  void note_losses(const Topology* before, const Topology& after, Date now);

  bool operator==(const LinkHistory&) const = default;
};

/// Weft's own file `weft-links`. A line that makes no sense gets a warning and is skipped.
LinkHistory parse_link_history(const SourceText& text, Diagnostics& diagnostics);
std::string format_link_history(const LinkHistory& history);

}  // namespace weft
