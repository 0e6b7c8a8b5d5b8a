#pragma once

#include <string_view>

#include "core/fabric/mad/node_attributes.hpp"
#include "core/fabric/mad/port_info.hpp"
#include "core/fabric/mad/smp.hpp"

namespace weft {

/// What Weft puts in the data of an SMInfo Get, for which the specification has no use.
/// Another Weft answers with its own.
struct CallingCard {
  /// Who asks, without the key.
  SmInfo requester;
  /// In an answer, 1 from a member of a cluster. Release 0.1.0 leaves it 0.
  std::uint8_t is_member;
  /// And 1 if it shows itself as not active only because another has a later copy of the state.
  std::uint8_t is_yielding;
  std::array<std::uint8_t, 5> reserved;
  /// See `ElectionRules`.
  Big<std::uint32_t> configuration_digest;
  /// A master's `Watermark`: it has told clients of nothing beyond this. In an answer, how far the
  /// sender's copy of the replicated state has got.
  Big<std::uint64_t> stream;
  Big<std::uint64_t> version;
};

/// `master`, `standby`, `discovering` or `not_active`.
std::string_view to_string(SmState state);
/// The specification's name, such as `HANDOVER`.
std::string_view to_string(SmControl control);

/// Whether `a` has the better claim to be master: the higher priority, then the lower GUID.
bool outranks(const SmInfo& a, const SmInfo& b);

/// An SMP on its way out by a directed route.
MadPacket directed_mad(const SmpPacket& packet);

/// The answer to an SMInfo request, which goes back the way that the request came.
MadPacket sm_info_reply(const MadPacket& request, std::uint16_t status, const SmpData& data);

/// The way to the sender of a request, if that came by a purely directed route.
std::optional<DirectedRoute> route_back(const SmpPacket& request);

/// Trap 144 from the SM on `local` to that port's master, which asks it to compare priorities.
MadPacket priority_trap(const PortInfo& local, std::uint32_t transaction_id);

}  // namespace weft
