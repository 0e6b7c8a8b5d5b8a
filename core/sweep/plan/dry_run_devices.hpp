#pragma once

#include <map>
#include <unordered_map>

#include "core/fabric/scheduling/smp_job.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// Runs jobs against models of devices, which take every Set as it is meant.
class DryRunDevices {
 public:
  /// The topology holds what the devices have to begin with, and outlives this.
  explicit DryRunDevices(const Topology& topology) : topology_(topology) {}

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
