#pragma once

#include "core/sweep/stage.hpp"

namespace weft {

/// One pass through a table of stages. A stage runs when it has its inputs and its actor is free.
/// In an audit only the stages that audit run, and they wait for no input.
class Pipeline {
 public:
  explicit Pipeline(SweepData data, std::span<const StageRow> table = stage_table());

  /// The next stage that can start. It then counts as running.
  const StageRow* start_next();
  /// Takes the result of a stage that is running, and ignores any other.
  void finish(std::string_view stage, const StageResult& result);

  std::vector<const StageRow*> running() const;
  const SweepData& data() const { return data_; }

 private:
  enum class State : std::uint8_t { waiting, running, done, failed };

  struct Step {
    const StageRow* stage;
    State state;
  };

  bool has_inputs(const StageRow& stage) const;
  bool is_busy(std::string_view actor) const;

  SweepData data_;
  std::vector<Step> steps_;
};

}  // namespace weft
