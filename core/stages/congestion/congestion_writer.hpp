#pragma once

#include <deque>
#include <unordered_map>

#include "core/fabric/mad/congestion.hpp"
#include "core/fabric/scheduling/mad_job.hpp"
#include "core/fabric/scheduling/node_job.hpp"
#include "core/stages/congestion/settings.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

/// The Sets that a switch or an adapter's port is to get, in order. A router gets none.
std::vector<CongestionMad> congestion_sets(const CongestionSettings& settings, NodeType type);

/// What end ports have made of their congestion settings, across sweeps.
struct ShadowCongestion {
  struct Slot {
    /// Of the last Set that was acknowledged or given up; 0 for none.
    std::uint64_t settled = 0;
    bool given_up = false;
    /// The sweeps in a row in which it got no answer.
    std::uint8_t silences = 0;
  };
  struct Row {
    Generation generation = 0;
    std::vector<Slot> slots;
  };

  /// By port GUID.
  std::unordered_map<Guid, Row> rows;
};

/// Sends each Active end port the congestion settings that it has not acknowledged. A Set that is
/// refused, or unanswered in three sweeps, is left until it changes or the port's link comes back.
class CongestionWriter final : public MadJob {
 public:
  /// The shadow outlives the job.
  CongestionWriter(SubnetView view, const CongestionSettings& settings, Sl sm_sl,
                   ShadowCongestion& shadow);

  void produce(std::vector<MadRequest>& requests, std::size_t room) override;
  void absorb(const MadResult& result) override;
  /// Devices without this agent are slow to fail, and no repair is to wait for them.
  Priority priority() const override { return Priority::polling; }

  /// Its `sets` are those that were acknowledged.
  const JobReport& report() const { return report_; }

 private:
  struct Wanted {
    CongestionMad mad;
    std::uint64_t digest;
  };

  std::span<const Wanted> wanted_of(PortIndex port) const;
  ShadowCongestion::Row& row_of(PortIndex port);
  /// Queues a port's first Set from `slot` on that is due, unless it has given up one before that.
  void queue_from(PortIndex port, std::uint32_t slot);

  SubnetView view_;
  Sl sm_sl_;
  std::size_t window_;
  ShadowCongestion& shadow_;
  std::vector<Wanted> of_switches_;
  std::vector<Wanted> of_adapters_;
  std::uint16_t pkey_index_ = 0;
  /// Ports and slots.
  std::deque<std::pair<PortIndex, std::uint32_t>> due_;
  std::size_t outstanding_ = 0;
  JobReport report_;
};

}  // namespace weft
