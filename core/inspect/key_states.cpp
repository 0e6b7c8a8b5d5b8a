#include "core/inspect/key_states.hpp"

#include <set>

namespace weft {

std::string_view to_string(KeyState state) {
  constexpr std::array<std::string_view, 3> names{"acknowledged", "intended", "revoked"};
  return names[raw(state)];
}

std::vector<PortKey> keys_of(const PKeyTables& tables, PortIndex port) {
  const auto wanted = tables.wanted(port);
  std::set<PKey> missing(wanted.begin(), wanted.end());
  std::vector<PortKey> keys;
  const PKeyLayout* layout = tables.held(port).layout;
  for (unsigned index = 0; layout != nullptr && index < layout->size(); ++index) {
    const PKey key = (*layout)[index];
    if (key == PKey{}) continue;
    keys.push_back(
        {key, missing.erase(key) != 0 ? KeyState::acknowledged : KeyState::revoked, index});
  }
  for (const PKey key : wanted) {
    if (missing.contains(key)) keys.push_back({key, KeyState::intended, {}});
  }
  return keys;
}

std::vector<PortKey> memberships_of(const PKeyTables& tables, PortIndex port) {
  std::vector<PortKey> keys = keys_of(tables, port);
  std::set<std::pair<PKey, KeyState>> full;
  for (const PortKey& each : keys) {
    if (is_full_member(each.key)) full.emplace(base_of(each.key), each.state);
  }
  std::erase_if(keys, [&](const PortKey& each) { return full.contains({each.key, each.state}); });
  return keys;
}

}  // namespace weft
