#include "core/fabric/scheduling/key_ring.hpp"

#include <utility>

#include "core/fabric/mad/port_info.hpp"

namespace weft {

void KeyRing::set_history(const KeyHistory& history) {
  if (std::exchange(history_, history) == history) return;
  const bool is_sure = history_.live().size() == 1;
  for (auto& [port, entry] : ports_)
    entry = {.held = entry.held,
             .is_settled = is_sure && entry.held == history_.given().for_port(port)};
}

void KeyRing::remember(const PortKeys& keys) {
  for (const auto& [port, key] : keys) ports_.try_emplace(port, PortEntry{key});
}

std::uint64_t KeyRing::key_for(Guid port, unsigned attempt) const {
  if (ports_.empty() && !history_.is_in_use()) return 0;
  const auto found = ports_.find(port);
  const PortEntry entry = found == ports_.end() ? PortEntry{} : found->second;
  if (entry.is_settled) return entry.held;
  std::vector<std::uint64_t> possible;
  const auto add = [&](std::uint64_t key) {
    if (std::ranges::count(possible, key) == 0) possible.push_back(key);
  };
  for (const std::uint64_t key : {entry.answered, entry.held}) {
    if (key != 0) add(key);
  }
  for (const MKey key : history_.all()) add(key.for_port(port));
  return possible[(entry.turn + attempt) % possible.size()];
}

std::uint64_t KeyRing::key_for(Lid port) const {
  const auto owner = owners_.find(port);
  return key_for(owner == owners_.end() ? Guid{} : owner->second, 0);
}

void KeyRing::on_answer(Guid port, unsigned attempts, std::uint64_t key) {
  if (!history_.is_in_use()) return;
  const auto found = ports_.find(port);
  if (attempts == 1 && (found == ports_.end() || found->second.turn == 0)) return;
  PortEntry& entry = ports_[port];
  entry.answered = key;
  entry.turn = 0;
}

void KeyRing::on_silence(Guid port, unsigned attempts) {
  if (!history_.is_in_use()) return;
  PortEntry& entry = ports_[port];
  if (!std::exchange(entry.is_settled, false)) entry.turn += attempts;
}

void KeyRing::learn(Guid port, const SmpPacket& request, const SmpData& answer) {
  if (port == Guid{}) return;
  const bool is_set = request.header.method == Method::set;
  const std::uint64_t key = decode<PortInfo>(is_set ? request.data : answer).m_key;
  // A key of 0 says nothing: a switch's external ports show it, and so does a protected port.
  if (key != 0 && (is_set || lookup_ || key == request.m_key)) {
    PortEntry& entry = ports_[port];
    if (!entry.is_settled || entry.held != key) {
      entry = {.held = key,
               .is_settled = history_.live().size() == 1 && key == history_.given().for_port(port)};
    }
  }
  if (const Lid lid = decode<PortInfo>(answer).lid; !ports_.empty() && is_unicast(lid))
    owners_[lid] = port;
}

}  // namespace weft
