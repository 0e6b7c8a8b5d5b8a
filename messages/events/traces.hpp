#pragma once

// The events that exist only while someone taps them.

#include <typeinfo>

#include "core/inspect/capture.hpp"
#include "messages/event.hpp"

namespace weft {

struct Subnet;

/// A message has been put in an actor's mailbox. Only its type is shown, since some hold keys.
struct MessageSeen {
  static constexpr EventKind kind{Topic::messages, "message", Severity::debug};
  std::string_view from;
  std::string_view to;
  /// Null for CAF's own messages.
  const std::type_info* type = nullptr;

  std::string text() const;
  std::vector<Field> fields() const;
};

/// A MAD has gone through the local port.
struct MadSeen {
  static constexpr EventKind kind{Topic::mads, "mad", Severity::debug};
  bool sent = false;
  /// The other end's.
  Lid lid = no_lid;
  Sl sl{};
  /// Of the whole message, which RMPP may make longer than `mad`.
  std::uint64_t size = 0;
  /// See `without_keys`.
  MadBytes mad{};

  /// The node at the other end, or `no_node` if this subnet does not have it.
  NodeIndex other_end(const Subnet& subnet) const;
  std::string text() const;
  std::vector<Field> fields() const;
};

}  // namespace weft
