#pragma once

// The requests that clients send to an SA, and its replies.

#include "sim/sa_requests.hpp"

namespace weft::testing {

using sim::join_like;
using sim::leave_request;
using sim::path_request;
using sim::plain_join;
using sim::raw_sa_request;
using sim::sa_request;

/// The default `sa_key`.
inline constexpr std::uint64_t sa_key = 1;
/// The IPoIB broadcast group of the default partition.
inline constexpr Gid broadcast_mgid{0xff12'401b'ffff'0000, 0xffff'ffff};

/// A GetTable of every record of a kind.
MadPacket whole_table(SaAttribute attribute);
MadPacket with_key(MadPacket request, std::uint64_t key = sa_key);

/// The parameters of the default broadcast group, for `join_like`.
McMemberRecord usual_group();
/// Registers a service in no partition.
MadPacket service_request(std::uint64_t id, Gid provider,
                          std::uint32_t lease = ServiceRecord::for_ever);
/// Subscribes to a generic trap from any source, or ends that subscription.
MadPacket subscription_request(std::uint16_t trap, bool subscribe = true);
/// Sets or deletes one entry of a port's GUID table.
MadPacket alias_request(Method method, Lid port, unsigned index, Guid alias = {});
/// The ReportResp to a Report.
MadPacket acknowledgement_of(MadPacket report);

/// A message from the SA.
struct SaReply {
  MadPacket packet;

  SaHeader header() const { return decode<SaHeader>(packet.bytes); }
  SaStatus status() const { return SaStatus{header().mad.status.value()}; }
  bool ok() const { return status() == SaStatus::ok; }
  /// The records that it holds: 0 for a refusal.
  std::size_t count() const;

  /// It throws if there is no such record.
  template <WireStruct Record>
  Record record(std::size_t index = 0) const {
    return decode<Record>(bytes_at(index, sizeof(Record)));
  }
  /// For a Report: its trap's number, and the GID in the details of traps 64 to 67.
  std::pair<unsigned, Gid> notice() const;

 private:
  std::span<const std::uint8_t> bytes_at(std::size_t index, std::size_t size) const;
};

}  // namespace weft::testing
