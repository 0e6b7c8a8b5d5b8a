#pragma once

// What is asked of the actor that keeps the run-time partitions. It needs no CAF.

#include "core/stages/partitions/tenant_edit.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// Answered once the change is stored, replicated and in force, or has had its time for each.
struct EditTenants {
  TenantEdit edit;
  /// Safe to print.
  std::string author;
  /// Only says what would change.
  bool dry_run = false;
};

struct TenantsEdited {
  TenantChange change;
  /// Why the change is not acknowledged. It is in force, and a failure of this SM may undo it.
  std::vector<std::string> faults;
  /// Null only with a refusal.
  std::shared_ptr<const SubnetView> view;
  /// The ports of that view that have not acknowledged their P_Key tables.
  std::vector<PortIndex> owed;
};

struct InspectTenants {};

struct TenantsInForce {
  /// Null unless this SM is master and has routed the fabric. It has each change that is answered.
  std::shared_ptr<const SubnetView> view;
};

/// The write of the changes up to `serial` has ended.
struct TenantsStored {
  std::uint64_t serial = 0;
  /// Empty if it has succeeded.
  std::string fault;
};

}  // namespace weft
