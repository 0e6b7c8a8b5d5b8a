#include "tests/support/views.hpp"

#include <stdexcept>

#include "config/partition_file.hpp"
#include "config/policy_file.hpp"
#include "core/stages/policy/compiled_policy.hpp"
#include "core/stages/routing/planner.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/subnets.hpp"

namespace weft::testing {

std::shared_ptr<const PartitionConfig> partitions_of(std::string_view text) {
  Diagnostics diagnostics;
  auto config = parse_partitions({"partitions.conf", text}, true, diagnostics);
  if (!config) throw std::invalid_argument(diagnostics.to_string());
  return config;
}

std::shared_ptr<const QosPolicy> policy_of(std::string_view text) {
  Diagnostics diagnostics;
  auto policy = parse_policy({"policy.conf", text}, diagnostics);
  if (!policy) throw std::invalid_argument(diagnostics.to_string());
  return policy;
}

SubnetView make_view(Topology topology, const ViewPlan& plan) {
  SubnetView view{.subnet = make_subnet(std::move(topology), plan.lmc)};
  view.pkeys = std::make_shared<const PKeyTables>(
      view.topology(),
      plan.partitions.empty() ? default_partitions() : partitions_of(plan.partitions),
      PartitionSettings{});
  if (!plan.policy.empty()) {
    view.policy = std::make_shared<const CompiledPolicy>(policy_of(plan.policy), view.topology(),
                                                         *view.pkeys);
  }
  const RoutingPlan routing = plan_routes(view.subnet, {}, plan.qos,
                                          view.policy ? view.policy->overrides() : QosOverrides{});
  if (!routing.routed()) throw std::invalid_argument(routing.refusals.back().reason);
  view.routes = routing.routes;
  view.qos = routing.qos;
  view.reaches_all_hosts = routing.proof->reaches_all_hosts();
  return view;
}

Topology small_site() {
  return survey(blueprint_of("tests/conformance/08-policy-matching/fabric.topo"));
}

}  // namespace weft::testing
