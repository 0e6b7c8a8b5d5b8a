#pragma once

#include <functional>

#include "core/stages/routing/planner.hpp"

namespace weft {

/// Takes a text piece by piece. A large fabric's dumps run to gigabytes, so none is made whole.
using TextSink = std::function<void(std::string_view)>;

/// A file for `dump_files_dir`. It keeps its data alive, so any thread may write it at any time.
struct DumpFile {
  std::string name;
  std::function<void(const TextSink&)> write;
};

/// The dumps of a plan that has routes. In OpenSM's formats: `opensm-subnet.lst`, `opensm.fdbs`,
/// `opensm-lfts.dump` and `opensm-lid-matrix.dump`; `opensm-ftree-ca-order.dump` for `ftree`; and
/// `opensm-sl2vl.dump` with QoS on. With QoS on there are also `weft-path-sl.dump` and
/// `weft-sl2vl.dump`, for the flags `-c` and `-d` of ibdmchk.
std::vector<DumpFile> routing_dumps(const RoutingPlan& plan, const RoutingSettings& settings);

/// The ports by which one switch sends on one multicast LID.
struct MulticastEntry {
  Guid switch_guid;
  Lid mlid;
  std::vector<PortNumber> ports;
};

/// `opensm.mcfdbs`, which ibdmchk needs even if it is empty.
DumpFile multicast_dump(std::vector<MulticastEntry> entries);

}  // namespace weft
