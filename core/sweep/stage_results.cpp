#include "core/sweep/stage_results.hpp"

#include "core/fabric/discovery/switch_settings.hpp"
#include "core/stages/addressing/lid_assignment.hpp"
#include "core/stages/links/port_jobs.hpp"
#include "core/stages/partitions/pkey_job.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/qos/qos_writer.hpp"
#include "core/stages/routing/install/installed_routes.hpp"

namespace weft {

StageResult addresses_chosen(LidAssignment given, const Topology& topology,
                             std::shared_ptr<const PKeyTables> pkeys,
                             const std::shared_ptr<const QosPolicy>& policy) {
  const auto lids = std::make_shared<const LidMap>(std::move(given.lids));
  const auto compiled =
      policy ? std::make_shared<const CompiledPolicy>(policy, topology, *pkeys) : nullptr;
  const auto output = [lids, pkeys = std::move(pkeys), compiled](SweepData& data) {
    data.lids = lids;
    data.view.pkeys = pkeys;
    data.view.policy = compiled;
  };
  return {.output = output, .refusal = std::move(given.shortage)};
}

StageResult addresses_written(const AddressJob& job, std::uint8_t subnet_timeout,
                              std::optional<Instant> next_release) {
  return {job.report(), [subnet = job.subnet(), subnet_timeout, next_release](SweepData& data) {
            data.view.subnet = subnet;
            data.view.subnet_timeout = subnet_timeout;
            data.next_release = next_release;
          }};
}

StageResult switches_written(const SwitchInfoJob& job) {
  return {job.report(), [topology = job.answered()](SweepData& data) {
            if (topology == data.view.subnet->topology) return;
            auto subnet = std::make_shared<Subnet>(*data.view.subnet);
            subnet->topology = topology;
            data.view.subnet = std::move(subnet);
          }};
}

StageResult pkeys_written(const PKeyJob& job) {
  return {job.report(), [pkeys = job.programmed()](SweepData& data) { data.view.pkeys = pkeys; }};
}

StageResult routes_chosen(const RouteDecision& decision) {
  const RoutingPlan& plan = decision.plan;
  if (!plan.routed()) {
    return {.refusal =
                "no engine can route the fabric, so its tables stay as they are and no link is "
                "activated",
            .failed = true};
  }
  return {.output = [routes = plan.routes, qos = plan.qos, proof = plan.proof,
                     unbalanced = decision.unbalanced,
                     deferred = decision.deferred](SweepData& data) {
    data.view.routes = routes;
    data.view.qos = qos;
    data.view.reaches_all_hosts = proof->reaches_all_hosts();
    data.proof = proof;
    data.unbalanced = unbalanced;
    data.deferred = deferred;
  }};
}

StageResult qos_written(const QosWriter& job) {
  return {job.report(), [qos = job.programmed()](SweepData& data) { data.view.qos = qos; }};
}

StageResult links_activated(const ActivationJob& job) {
  return {job.report(), [subnet = job.subnet(), owes = job.owes_reregistration()](SweepData& data) {
            data.view.subnet = subnet;
            data.owes_reregistration = owes;
            // Hosts have only now been given the SM's address, which PortInfoRecords show.
            if (data.published) data.published = std::make_shared<const SubnetView>(data.view);
          }};
}

}  // namespace weft
