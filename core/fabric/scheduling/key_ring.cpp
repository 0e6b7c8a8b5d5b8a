#include "core/fabric/scheduling/key_ring.hpp"

#include "core/fabric/mad/port_info.hpp"

namespace weft {

void KeyRing::configure(std::uint64_t m_key, bool lookup) {
  configured_ = m_key;
  lookup_ = lookup;
}

std::uint64_t KeyRing::key_for(Guid port, unsigned attempt) const {
  if (known_.empty() || attempt % 2 == 1) return configured_;
  const auto found = known_.find(port);
  return found == known_.end() ? configured_ : found->second;
}

std::uint64_t KeyRing::key_for(Lid port) const {
  const auto owner = owners_.find(port);
  return owner == owners_.end() ? configured_ : key_for(owner->second, 0);
}

void KeyRing::learn(Guid port, const SmpPacket& request, const SmpData& answer) {
  if (port == Guid{}) return;
  const bool is_set = request.header.method == Method::set;
  const std::uint64_t key = decode<PortInfo>(is_set ? request.data : answer).m_key;
  // A key of 0 says nothing: a switch's external ports show it, and so does a protected port.
  if (key != 0 && (is_set || lookup_ || key == request.m_key)) known_[port] = key;
  if (const Lid lid = decode<PortInfo>(answer).lid; !known_.empty() && is_unicast(lid))
    owners_[lid] = port;
}

}  // namespace weft
