#pragma once

// The requests that Linux sends to an SA, with its component masks.

#include "core/services/queries/client_records.hpp"

namespace weft::sim {

/// A request without an address. It grows past one MAD if the data needs that.
MadPacket raw_sa_request(Method method, SaAttribute attribute, std::span<const std::uint8_t> data,
                         std::uint64_t mask);

template <WireStruct Record>
MadPacket sa_request(Method method, SaAttribute attribute, const Record& record,
                     std::uint64_t mask) {
  return raw_sa_request(method, attribute, bytes_of(record), mask);
}

/// A join that names only the group, as Linux's IPoIB sends for its broadcast group.
MadPacket plain_join(Gid mgid, Gid port, std::uint8_t states = join_state::full);
/// A join that creates the group if need be, with the parameters of `like`, as IPoIB sends for
/// all other groups.
MadPacket join_like(const McMemberRecord& like, Gid mgid, Gid port,
                    std::uint8_t states = join_state::full);
/// Gives up these states in a group.
MadPacket leave_request(Gid mgid, Gid port, std::uint8_t states = join_state::full);

/// A Get of one path, as IPoIB sends; with a service ID, as RDMA-CM does.
MadPacket path_request(Gid from, Gid to, std::optional<std::uint64_t> service_id = std::nullopt,
                       PKey pkey = full_member_of(default_pkey));

}  // namespace weft::sim
