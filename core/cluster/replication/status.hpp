#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/cluster/election/watermark.hpp"
#include "core/fabric/mad/node_attributes.hpp"

namespace weft {

/// A member's place in the election.
struct Standing {
  Guid port{};
  SmState role = SmState::discovering;
  std::uint8_t priority = 0;
  /// The SM that it follows, or last followed. Unless it is discovering, it takes state from no
  /// other.
  Guid leader{};

  bool operator==(const Standing&) const = default;
};

/// One subnet manager, as `weft status` shows it.
struct MemberStatus {
  /// The name in its certificate; empty for an SM that is known only from the fabric.
  std::string name;
  Standing standing;
  bool is_local = false;
  /// Whether its heartbeats arrive.
  bool is_connected = false;
  /// For how long it has lacked a change of the master's. Empty if it has no snapshot.
  std::optional<Duration> lag;
  /// The keys and files in which it differs from this member.
  std::vector<std::string> differences;
  /// How far its state, or its copy, has got.
  Watermark mark;
};

}  // namespace weft
