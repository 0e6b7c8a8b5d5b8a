#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/stages/policy/qos_policy.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft::testing {

/// The text of a partition file or of a policy file, parsed. They throw the errors, if any.
std::shared_ptr<const PartitionConfig> partitions_of(std::string_view text);
std::shared_ptr<const QosPolicy> policy_of(std::string_view text);

struct ViewPlan {
  /// The text of each file; empty for none.
  std::string partitions;
  std::string policy;
  QosSettings qos{.enabled = true};
  unsigned lmc = 0;
};

/// What a sweep would publish for a topology, routed by the default engine.
SubnetView make_view(Topology topology, const ViewPlan& plan = {});

/// The conformance scenarios' fabric: the switches edge and core, the adapters admin, compute1,
/// compute2, storage (with two ports) and slow, and the router gateway.
Topology small_site();

}  // namespace weft::testing
