#pragma once

#include <optional>

#include "core/stages/partitions/tenants.hpp"

namespace weft {

class PKeyTables;
struct Subnet;

/// What is asked of one run-time partition. Whatever it does not name stays as it is.
struct TenantEdit {
  enum class Action : std::uint8_t { create, add, replace, remove, set, erase };

  Action action = Action::add;
  /// 0 to go by the name. A new partition then gets the highest key that is free.
  PKey pkey{};
  std::string name;
  std::vector<TenantMember> members;
  std::optional<bool> ipoib;
  std::optional<Mtu> mtu;
  std::optional<Rate> rate;
  std::optional<Sl> sl;
  /// As with UFM, a partition comes with its first member and goes with its last.
  bool follows_members = false;
};

/// `create`, `add`, `replace`, `remove`, `set` or `delete`.
std::string_view to_string(TenantEdit::Action action);

/// What comes of an edit.
struct TenantChange {
  /// Why nothing is changed, safe to print, and the control protocol's code for that.
  std::string refusal;
  std::string_view code;
  /// The partition itself comes first. It is there even if it stays the same, so that the edit also
  /// overrules what a failed master had taken and not acknowledged.
  TenantRecords records;
  std::string name;
  /// Whether any partition differs from before.
  bool differs = false;
  bool creates = false;
  /// `added` has those too whose membership changes.
  std::vector<Guid> added;
  std::vector<Guid> removed;
  /// The ports that the edit names or removes, each once.
  std::vector<Guid> concerned;
  std::vector<std::string> warnings;
};

/// What an edit is checked against.
struct TenantTerms {
  const Subnet& subnet;
  /// Those in force, which have the file's partitions.
  const PKeyTables& pkeys;
  bool qos = false;
  /// That of the new records.
  std::uint64_t stamp = 0;
};

/// The most members that all run-time partitions have together.
inline constexpr std::size_t most_tenant_members = 1 << 18;

/// Checks an edit, and works out the records that carry it out.
TenantChange plan_edit(const Tenants& tenants, const TenantEdit& edit, const TenantTerms& terms);

/// Those of these end ports, and of the switch ports that face them, that have not acknowledged
/// their P_Key tables.
std::vector<PortIndex> owed_ports(std::span<const Guid> ports, const Topology& topology,
                                  const PKeyTables& pkeys);

}  // namespace weft
