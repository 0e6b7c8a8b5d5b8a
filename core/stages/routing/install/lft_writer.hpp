#pragma once

#include "core/fabric/scheduling/job_sequence.hpp"
#include "core/stages/routing/install/shadow_lfts.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

/// Writes the blocks of unicast tables that differ from the shadow table, so that no packet can
/// circle on the way. Where a LID's old and new routes together have a cycle, the switches on it
/// change in waves, each after those that its new route passes through. All others change at once.
/// The waves that restore broken routes to hosts go before all others.
class LftWriter final : public JobSequence {
 public:
  /// The shadow table outlives the job, and has followed the routes' topology.
  LftWriter(std::shared_ptr<const Routes> routes, ShadowLfts& shadow);

 private:
  class Wave;
  class Planner;

  /// A block that a switch is not known to hold. It is urgent if any of its entries is.
  struct Due {
    std::uint16_t block;
    bool is_urgent = false;
  };

  /// An entry that keeps its old port until a later wave than the first.
  struct Wait {
    std::uint16_t lid;
    std::uint16_t wave;
    bool is_urgent;
  };

  std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) override;
  void share_rows();
  void plan();
  NodeSelection due_in_wave() const;

  std::shared_ptr<const Routes> routes_;
  /// By switch.
  std::vector<ShadowLfts::Table*> tables_;
  /// By switch, in the order of the LIDs.
  std::vector<std::vector<Due>> due_;
  std::vector<std::vector<Wait>> waits_;
  /// By block: a Set failed, so the waves that wait for it must not go on.
  std::vector<bool> stalled_;
  /// There is a pass for each wave of the urgent entries, and then for each of the others.
  unsigned passes_ = 0;
  unsigned wave_count_ = 1;
  unsigned wave_ = 0;
  bool is_urgent_ = true;
};

}  // namespace weft
