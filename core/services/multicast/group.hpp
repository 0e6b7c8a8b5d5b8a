#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/services/queries/client_records.hpp"

namespace weft {

struct DeclaredGroup;

/// One GUID's place in a group.
struct Member {
  /// The port's own GUID, or an alias.
  Guid guid{};
  Guid port{};
  /// Bits of `join_state`; never 0.
  std::uint8_t states = 0;
  /// Whether another port joined on its behalf.
  bool proxy = false;
  /// For a proxy join: the port that made it, or with the SA_Key the member's own. 0 if unknown.
  Guid joined_by{};

  /// The port whose quota it counts towards.
  Guid charged_to() const { return joined_by == Guid{} ? port : joined_by; }
  bool operator==(const Member&) const = default;
};

/// What all packets of a group have in common.
struct GroupParameters {
  std::uint32_t qkey = 0;
  PKey pkey{};
  Mtu mtu = Mtu::bytes_2048;
  Rate rate = Rate::gbps_10;
  std::uint8_t lifetime = 0;
  Sl sl{};
  std::uint32_t flow_label = 0;
  std::uint8_t hop_limit = 0;
  std::uint8_t traffic_class = 0;
  std::uint8_t scope = 2;

  static GroupParameters of(const McMemberRecord& record);
  static GroupParameters of(const DeclaredGroup& declared, std::uint8_t lifetime);
  /// Whether they agree in all that hosts put into their packets, which the lifetime is not.
  bool same_for_hosts(GroupParameters other) const {
    other.lifetime = lifetime;
    return other == *this;
  }
  bool operator==(const GroupParameters&) const = default;
};

struct Group {
  Gid mgid;
  Lid mlid = no_lid;
  GroupParameters parameters;
  /// Whether `partitions.conf` declares it, so that it needs no members.
  bool declared = false;
  /// In the order of their GUIDs.
  std::vector<Member> members;
  /// Tells a group from an earlier one of the same MGID.
  std::uint64_t serial = 0;

  /// The member with this GUID, or null.
  const Member* find(Guid guid) const;
  /// The group's record, which names no port.
  McMemberRecord record() const;
  /// A member's record in a subnet with this prefix.
  McMemberRecord record(const Member& member, std::uint64_t prefix) const;
};

/// Groups that never change, by MGID. Among changes, null stands for a deleted group.
using Groups = std::map<Gid, std::shared_ptr<const Group>>;

/// A group's change. Null stands for no group.
struct GroupEdit {
  std::shared_ptr<const Group> before;
  std::shared_ptr<const Group> after;
};

/// Whether an MGID is that of an IPv4 or IPv6 group (RFC 4391).
bool is_ip_group(Gid mgid);
/// Whether it is that of an IPv6 solicited-node group.
bool is_solicited_node_group(Gid mgid);

}  // namespace weft
