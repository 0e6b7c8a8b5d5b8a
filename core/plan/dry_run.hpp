#pragma once

#include <map>
#include <unordered_map>

#include "core/fabric/topology.hpp"
#include "core/scheduling/smp_job.hpp"

namespace weft {

/// Runs jobs against devices that exist only on paper, which take every Set as it is meant.
class DryRun {
 public:
  /// The topology holds what the devices have to begin with, and outlives this.
  explicit DryRun(const Topology& topology) : topology_(topology) {}

  void run(SmpJob& job);

  /// The Sets so far.
  const std::map<SmpAttribute, std::uint64_t>& sets() const { return sets_; }
  /// The links that were taken down to train again.
  std::uint64_t retrained() const { return retrained_; }

 private:
  SmpData answer(const SmpRequest& request);
  PortInfo answer_port_info(const Node& node, const Smp& smp);

  const Topology& topology_;
  std::unordered_map<PortIndex, PortInfo> written_;
  std::map<SmpAttribute, std::uint64_t> sets_;
  std::uint64_t retrained_ = 0;
};

}  // namespace weft
