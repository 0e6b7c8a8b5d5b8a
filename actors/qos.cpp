#include <random>

#include "actors/stage.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/stages/due_nodes.hpp"
#include "core/stages/qos/qos_audit.hpp"
#include "core/stages/qos/qos_writer.hpp"
#include "core/sweep/plan/dry_run_devices.hpp"
#include "core/sweep/stage_results.hpp"
#include "messages/events/routing.hpp"
#include "messages/events/sweep.hpp"

namespace weft {
namespace {

class Qos : public Stage<StageActor> {
 public:
  static constexpr const char* name = "qos";

  Qos(Handle::pointer actor, const Services& services) : Stage(actor, services, name) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { absorb(batch); },
        [this](const RunStage& request) {
          request.data.is_audit() ? audit(request) : program(request);
        },
    };
  }

 private:
  void program(const RunStage& request) {
    const SubnetView& view = request.data.view;
    if (begin(request.context) || !view.qos->enabled() || request.data.distrusts_tables)
      shadow_.forget_all();
    if (request.data.retries_refusals) shadow_.forget_refusals();
    const NodeSelection nodes = nodes_for_qos(request.data.settled.get(), view);
    const auto writer = [&] {
      return std::make_shared<QosWriter>(*view.subnet, view.qos, options().qos, context.generation,
                                         shadow_, nodes);
    };
    // The last master's acknowledgements count as ours, and the audit checks them in the same way.
    if (context.takeover && context.takeover->is_intact)
      DryRunDevices(view.topology()).run(*writer());
    answer_after(request, writer(), [this](const QosWriter& job) {
      if (job.report().sets > 0) events.publish(QosProgrammed{job.report().sets});
      return qos_written(job);
    });
  }

  void audit(const RunStage& request) {
    if (begin(request.context)) shadow_.forget_all();
    const auto& topology = request.data.view.subnet->topology;
    answer_after(
        request,
        std::make_shared<QosAudit>(topology, request.data.view.qos, request.data.audited,
                                   random_()),
        [this, topology](const QosAudit& job) {
          for (const NodeIndex node : job.differing()) shadow_.forget(topology->node(node).guid());
          for (const NodeIndex node : job.differing() | std::views::take(TableDiffers::most_told))
            events.publish(TableDiffers{Place::of_node(*topology, node), "SL2VL or arbitration"});
          return StageResult{.differs = !job.differing().empty()};
        });
  }

  ShadowTable shadow_;
  /// A count would keep step with the turns of the switches, and miss some input ports for ever.
  std::minstd_rand random_;
};

const StageActorEntry<Qos> qos_entry;

}  // namespace
}  // namespace weft
