#pragma once

#include "core/base/source_text.hpp"
#include "core/fabric/topology/subnet.hpp"
#include "core/inspect/inventory/inventory.hpp"
#include "core/stages/routing/jobs/compute_job.hpp"

namespace weft {

/// The servers of a host list, in its order.
struct JobHosts {
  std::vector<std::string> names;
  std::vector<ComputeJob::Server> servers;
};

/// A server's name stands for all of its ports, rail by rail, and any other name that `weft` takes
/// for its own. It throws `BadName` if one is unknown, is a switch, or comes twice.
JobHosts find_job_hosts(const Subnet& subnet, const Inventory& inventory, std::string_view list);

/// Every server that has a name and a LID, but for the SM's own.
JobHosts all_job_hosts(const Subnet& subnet, const Inventory& inventory);

/// The name of the server that has these ports. While it has none, or is away, that is a GUID.
std::string name_of_server(const Inventory& inventory, const ComputeJob::Server& ports);

/// Reads lines of `SENDER RECEIVER`, which are among `names`.
std::vector<JobPair> parse_job_pairs(const SourceText& text, std::span<const std::string> names,
                                     Diagnostics& diagnostics);

}  // namespace weft
