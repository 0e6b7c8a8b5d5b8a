#pragma once

// A change of run-time partitions needs no sweep: only P_Key tables and the SA's view change.

#include "core/stages/partitions/pkey_tables.hpp"
#include "core/sweep/stage.hpp"

namespace weft {

struct QosPolicy;

/// The stages that put such a change in force, starting from the published view.
std::span<const StageRow> repartition_table();

/// Gives a published view new P_Key tables. It fails if the change needs a sweep after all, since
/// PortInfo or QoS tables would change too.
StageResult repartitioned(const SubnetView& before, std::shared_ptr<const PKeyTables> pkeys,
                          const std::shared_ptr<const QosPolicy>& policy);

/// The ports that must join these redefined groups again, if all are of run-time partitions. Other
/// tenants are then left in peace.
std::optional<std::vector<PortIndex>> ports_to_rejoin(std::span<const Gid> redefined,
                                                      const SubnetView& view);

}  // namespace weft
