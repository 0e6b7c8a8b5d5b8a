#pragma once

#include "core/fabric/discovery/exploration.hpp"
#include "core/fabric/scheduling/mad_job.hpp"

namespace weft {

/// Asks once across each link that explorations no longer wait for, and notes in the memory where
/// an answer has come. It goes on from the link at which the last such job was cut short.
class SilentLinkPoll final : public MadJob {
 public:
  /// `topology` is the result of the last exploration. The memory outlives the job.
  SilentLinkPoll(const Topology& topology, ExplorationMemory& memory);

  void produce(std::vector<MadRequest>& requests, std::size_t room) override;
  void absorb(const MadResult& result) override;
  Priority priority() const override { return Priority::polling; }

 private:
  ExplorationMemory& memory_;
  std::vector<std::pair<PortId, SmpRequest>> probes_;
  std::size_t sent_ = 0;
  std::size_t ended_ = 0;
};

}  // namespace weft
