#pragma once

#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {

/// How a P_Key stands on a port.
enum class KeyState : std::uint8_t {
  acknowledged,
  /// The port is to hold it, and has not confirmed that it does.
  intended,
  /// The port is to lose it, and as far as is known still holds it.
  revoked,
};

std::string_view to_string(KeyState state);

struct PortKey {
  PKey key{};
  KeyState state{};
  /// Its place in the table. An intended key has none yet.
  std::optional<unsigned> index;
};

/// The keys that a port last acknowledged, in the order of its table, and then the intended ones.
std::vector<PortKey> keys_of(const PKeyTables& tables, PortIndex port);

/// The same without a limited key that has the full one beside it, in the same state.
std::vector<PortKey> memberships_of(const PKeyTables& tables, PortIndex port);

}  // namespace weft
