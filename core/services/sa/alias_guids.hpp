#pragma once

#include <map>
#include <set>

#include "core/fabric/scheduling/table_writer.hpp"
#include "core/services/queries/fabric_records.hpp"
#include "core/services/queries/requester.hpp"
#include "core/services/sa/edit_log.hpp"

namespace weft {

/// A further GUID of a port, such as a virtual function's.
struct Alias {
  Guid port{};
  /// Its place in the port's GUID table. 0 is the port's own GUID.
  std::uint8_t index = 0;
  Guid guid{};
};

/// The alias GUIDs that clients have set with GUIDInfoRecords.
class AliasGuids {
 public:
  /// Sets entries of one block. An entry of 0 asks the SA for a GUID, in which `assigned_byte`
  /// stands for this subnet. An entry that is taken elsewhere is answered with 0.
  SaAnswer set(const SaRequest& request, const Requester& requester, std::uint8_t assigned_byte);
  SaAnswer remove(const SaRequest& request, const Requester& requester);
  Scan query(const SaRequest& request, const Requester& requester) const;

  /// The end port that has this GUID, as its own or as an alias, or `no_port`.
  PortIndex find_port(const Topology& topology, Guid guid) const;
  /// The same for a GID with the subnet's prefix or the link-local one.
  PortIndex find_port(const Subnet& subnet, Gid gid) const;
  /// Drops the aliases of ports that have left the fabric, and those that a real port now has.
  void keep_only(const Topology& topology);
  /// The aliases that have been dropped since the last call.
  std::vector<Guid> take_dropped() { return std::exchange(dropped_, {}); }
  bool has_dropped() const { return !dropped_.empty(); }

  /// The job that brings GUID tables in line; null if no port has had an alias.
  std::shared_ptr<NodeJob> job(const SubnetView& view, ShadowTable& shadow) const;

  void add(const Alias& alias);
  std::vector<Alias> all() const;
  /// Grows with every change.
  std::uint64_t revision() const { return edits_.count(); }
  std::vector<Edit<Alias>> take_edits() { return edits_.take(); }

 private:
  using Slot = std::pair<Guid, unsigned>;

  GuidInfoRecord record(Guid port, Lid lid, unsigned block) const;
  Guid unused_guid(const Topology& topology, std::uint8_t assigned_byte);
  void clear(Slot slot);

  std::map<Slot, Guid> by_slot_;
  std::unordered_map<Guid, Guid> ports_;
  /// The blocks, by port, that hold or held an alias.
  std::set<Slot> blocks_;
  std::vector<Guid> dropped_;
  std::uint32_t last_assigned_ = 0;
  EditLog<Alias> edits_;
};

}  // namespace weft
