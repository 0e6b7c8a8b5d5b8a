#include "messages/events/congestion.hpp"

#include "actors/stage.hpp"
#include "core/stages/congestion/congestion_writer.hpp"

namespace weft {
namespace {

class Congestion : public Stage<StageActor> {
 public:
  static constexpr const char* name = "congestion";

  Congestion(Handle::pointer actor, const Services& services) : Stage(actor, services, name) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) { program(request); },
    };
  }

 private:
  void program(const RunStage& request) {
    tell_results();
    const CongestionSettings& settings = request.context.configuration->options.congestion;
    if (begin(request.context) || !settings.enabled) shadow_ = {};
    if (!settings.enabled) return request.answer(StageResult{});
    topology_ = request.data.view.subnet->topology;
    writer_ = std::make_shared<CongestionWriter>(request.data.view, settings,
                                                 Sl{options().ports.sm_sl}, shadow_);
    const auto finish = [this](const CongestionWriter& /*ended*/) {
      tell_results();
      return StageResult{};
    };
    if (options().sweep.once) return answer_after(request, std::shared_ptr(writer_), finish);
    // No link depends on these settings, so the sweep ends without them. The next one takes up
    // whatever is left by then.
    request.answer(StageResult{});
    jobs.run(context.epoch, std::shared_ptr(writer_), finish);
  }

  /// Of a job that has ended, or that the next sweep cuts short.
  void tell_results() {
    const auto writer = std::exchange(writer_, nullptr);
    const auto topology = std::exchange(topology_, nullptr);
    if (!writer) return;
    const JobReport& report = writer->report();
    if (report.sets > 0) events.publish(CongestionProgrammed{report.sets});
    if (report.failures.empty()) return;
    const SmpFailure& first = report.failures.front();
    events.publish(CongestionNotTaken{report.failures.size(), Place::of_port(*topology, first.port),
                                      first.cause});
  }

  ShadowCongestion shadow_;
  std::shared_ptr<CongestionWriter> writer_;
  std::shared_ptr<const Topology> topology_;
};

const StageActorEntry<Congestion> congestion_entry;

}  // namespace
}  // namespace weft
