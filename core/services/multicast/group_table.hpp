#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "core/services/multicast/group.hpp"

namespace weft {

/// Groups, their members and their MLIDs. It keeps the books, and leaves the rules to its caller.
class GroupTable {
 public:
  const Group* find(Gid mgid) const;
  std::size_t size() const { return entries_.size(); }
  /// How many groups a port has joined: for itself, for its aliases, and by proxy.
  std::size_t memberships_of(Guid port) const;
  /// How many MLIDs are in use: in all, and by one partition.
  std::size_t mlid_count() const { return mlid_count_; }
  std::size_t mlids_of(PKey partition) const;

  /// The lowest of the first `capacity` MLIDs that is free.
  std::optional<Lid> free_mlid(std::size_t capacity) const;
  /// The MLID of the solicited-node groups that have this one's scope, P_Key and SL.
  std::optional<Lid> shared_mlid(Gid mgid, Sl sl) const;

  /// Adds a group with its MLID and members, or replaces the one of its MGID.
  void put(Group group);
  /// Whether a group stays without members. One that is not declared and has none is deleted.
  void set_declared(Gid mgid, bool declared);
  /// Gives a member exactly these states; none takes it out. A group that is not declared is
  /// deleted with its last full or send-only full member.
  void set_member(Gid mgid, const Member& member);
  /// Takes members out of all groups.
  void remove_members(const std::function<bool(const Group&, const Member&)>& is_gone);
  /// The MGIDs of the groups that pass a test.
  std::vector<Gid> select(const std::function<bool(const Group&)>& passes) const;

  /// The groups that have changed since the last call.
  Groups take_changes();

 private:
  struct Entry {
    Group group;
    /// How many members hold each join state.
    std::array<std::uint32_t, 4> holders{};
  };

  struct MlidUse {
    /// Only solicited-node groups share an MLID.
    std::uint32_t groups = 0;
    PKey partition{};
  };

  void count(Entry& entry, const Member& member, int change);
  void erase_if_abandoned(const Entry& entry);
  void erase(Gid mgid);

  std::map<Gid, Entry> entries_;
  /// By MLID, from the first.
  std::vector<MlidUse> users_;
  std::size_t mlid_count_ = 0;
  std::unordered_map<PKey, std::size_t> mlids_;
  std::unordered_map<Guid, std::size_t> memberships_;
  std::set<Gid> changed_;
  std::uint64_t last_serial_ = 0;
};

/// An MLID's place among the MLIDs.
constexpr std::size_t offset_of(Lid mlid) { return raw(mlid) - raw(first_multicast_lid); }

}  // namespace weft
