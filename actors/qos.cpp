#include "actors/qos.hpp"

#include <random>

#include "actors/stage.hpp"
#include "core/cluster/replication/takeover_state.hpp"
#include "core/stages/qos/qos_audit.hpp"
#include "core/stages/qos/qos_writer.hpp"
#include "core/sweep/plan/dry_run_devices.hpp"
#include "messages/events/routing.hpp"
#include "messages/events/sweep.hpp"

namespace weft {
namespace {

class Qos : public Stage<QosActor> {
 public:
  static constexpr const char* name = "qos";

  Qos(Handle::pointer actor, const Services& services) : Stage(actor, services, name) {}

  Handle::behavior_type make_behavior() {
    return {
        [this](const SmpResults& batch) { jobs.absorb(batch); },
        [this](const Audit& request) { return audit(request); },
        [this](const ProgramQos& request) { return program(request); },
    };
  }

 private:
  Promise<Programmed> program(const ProgramQos& request) {
    if (begin(request.context) || !request.qos->enabled()) shadow_.forget_all();
    const auto writer = [&] {
      return std::make_shared<QosWriter>(*request.subnet, request.qos, options().qos,
                                         context.generation, shadow_);
    };
    // The last master's acknowledgements count as ours, and the audit checks them in the same way.
    if (context.takeover && context.takeover->is_intact)
      DryRunDevices(*request.subnet->topology).run(*writer());
    return answer_after<Programmed>(writer(), [this](const QosWriter& job) {
      if (job.report().sets > 0) events.publish(QosProgrammed{job.report().sets});
      return Programmed{job.report()};
    });
  }

  Promise<Audited> audit(const Audit& request) {
    if (begin(request.context)) shadow_.forget_all();
    const auto& topology = request.view->subnet->topology;
    // Maps that devices are allowed to refuse would differ for ever.
    const bool audited = !options().qos.suppress_sl2vl_mad_status_errors;
    return answer_after<Audited>(
        std::make_shared<QosAudit>(topology, request.view->qos,
                                   audited ? request.nodes : std::vector<NodeIndex>(), random_()),
        [this, topology](const QosAudit& job) {
          for (const NodeIndex node : job.differing()) {
            shadow_.forget(topology->node(node).guid());
            events.publish(TableDiffers{Place::of_node(*topology, node), "SL2VL or arbitration"});
          }
          return Audited{!job.differing().empty()};
        });
  }

  ShadowTable shadow_;
  /// A count would keep step with the turns of the switches, and miss some input ports for ever.
  std::minstd_rand random_;
};

}  // namespace

QosActor spawn_qos(const Services& services) { return spawn_actor<Qos>(services.system, services); }

}  // namespace weft
