#include "core/sweep/pipeline.hpp"

#include <algorithm>

namespace weft {

Pipeline::Pipeline(SweepData data, std::span<const StageRow> table) : data_(std::move(data)) {
  for (const StageRow& stage : table) {
    if (stage.audits || !data_.is_audit()) steps_.push_back({&stage, State::waiting});
  }
}

bool Pipeline::has_inputs(const StageRow& stage) const {
  const auto is_there = [this](std::string_view input) {
    return std::ranges::any_of(steps_, [input](const Step& step) {
      return step.stage->output == input && step.state == State::done;
    });
  };
  return data_.is_audit() || std::ranges::all_of(stage.inputs, is_there);
}

bool Pipeline::is_busy(std::string_view actor) const {
  return std::ranges::any_of(steps_, [actor](const Step& step) {
    return step.state == State::running && step.stage->actor == actor;
  });
}

const StageRow* Pipeline::start_next() {
  for (auto& [stage, state] : steps_) {
    if (state != State::waiting || !has_inputs(*stage)) continue;
    if (stage->is_due != nullptr && !stage->is_due(data_)) {
      state = State::done;
    } else if (!is_busy(stage->actor)) {
      state = State::running;
      return stage;
    }
  }
  return nullptr;
}

void Pipeline::finish(std::string_view stage, const StageResult& result) {
  const auto step =
      std::ranges::find(steps_, stage, [](const Step& each) { return each.stage->name; });
  if (step == steps_.end() || step->state != State::running) return;
  step->state = result.failed ? State::failed : State::done;
  if (result.output) result.output(data_);
  if (!result.refusal.empty()) data_.refusals.push_back(result.refusal);
  data_.report.merge(result.report);
  data_.tables_differ |= result.differs;
  if (!step->stage->gates_links) return;
  for (const SmpFailure& failure : result.report.failures) data_.unready.push_back(failure.port);
}

std::vector<const StageRow*> Pipeline::running() const {
  std::vector<const StageRow*> stages;
  for (const auto& [stage, state] : steps_) {
    if (state == State::running) stages.push_back(stage);
  }
  return stages;
}

}  // namespace weft
