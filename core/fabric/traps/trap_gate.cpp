#include "core/fabric/traps/trap_gate.hpp"

namespace weft {
namespace {

bool is_trap(const MadPacket& packet) {
  if (packet.bytes.size() < sizeof(SmpPacket)) return false;
  const MadHeader header = packet.header();
  return header.base_version == 1 && header.management_class == ManagementClass::lid_routed &&
         header.method == Method::trap && header.attribute == raw(SmpAttribute::notice);
}

/// Folds a newer notice into a held one. Trap 144 says what changed, and that adds up.
void merge(Trap& held, Notice newer) {
  if (newer.number == TrapNumber::local_change) {
    const auto before = decode<LocalChangeDetails>(held.notice.details);
    auto details = decode<LocalChangeDetails>(newer.details);
    details.other_changes |= before.other_changes;
    details.change_flags |= before.change_flags;
    encode(details, newer.details);
  }
  held = {newer, held.repeats + 1};
}

}  // namespace

std::optional<MadPacket> TrapGate::accept(const MadPacket& packet, Instant now,
                                          std::uint64_t m_key) {
  if (!is_trap(packet)) return std::nullopt;
  auto smp = decode<SmpPacket>(packet.bytes);
  auto notice = decode<Notice>(smp.data);
  // The sender's address is harder to get wrong than its own claim. A local agent may have none.
  if (is_unicast(packet.address.lid)) notice.issuer = packet.address.lid;
  const Lid source = notice.issuer;
  if (!is_unicast(source)) return std::nullopt;

  if (!held_.contains(source) && admit(source, now)) {
    passed_.push_back({notice});
  } else {
    auto& held = held_[source];
    const auto same = std::ranges::find_if(
        held, [&](const Trap& other) { return other.notice.number == notice.number; });
    if (same != held.end()) {
      merge(*same, notice);
    } else if (held.size() < most_kinds) {
      held.push_back({notice});
    }
  }

  smp.header.method = Method::trap_repress;
  smp.m_key = m_key;
  MadPacket repress{packet.address, {bytes_of(smp).begin(), bytes_of(smp).end()}};
  repress.address.lid = source;
  return repress;
}

std::vector<Trap> TrapGate::release(Instant now) {
  std::erase_if(held_, [&](const auto& source) {
    if (!admit(source.first, now)) return false;
    passed_.insert(passed_.end(), source.second.begin(), source.second.end());
    return true;
  });
  return std::exchange(passed_, {});
}

bool TrapGate::admit(Lid source, Instant now) {
  Instant& rested = rested_.try_emplace(source, now).first->second;
  if (rested - now > interval * (burst - 1)) return false;
  rested = std::max(rested, now) + interval;
  return true;
}

}  // namespace weft
