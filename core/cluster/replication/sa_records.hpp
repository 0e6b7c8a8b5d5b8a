#pragma once

#include "core/cluster/replication/records.hpp"
#include "core/services/sa/sa_state.hpp"

namespace weft {

/// The changes with which an SA starts: none of its sections has a record.
StateChanges no_sa_records();

/// Adds what clients have done at `now`. Each record is a line of the stored form, so a join is
/// one short record however large its group.
void add_sa_records(const SaEdits& edits, Instant now, StateChanges& changes);

/// The state that the records hold, with leases as they stand at `masters_time` on the clock of the
/// master that made them. Nothing, and a `fault`, if they are malformed.
std::optional<SaState> read_sa_records(const RecordStore& records, Instant masters_time,
                                       std::string& fault);

}  // namespace weft
