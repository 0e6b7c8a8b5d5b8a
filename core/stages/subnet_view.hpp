#pragma once

#include <memory>

#include "core/fabric/topology/subnet.hpp"
#include "core/stages/qos/qos_tables.hpp"
#include "core/stages/routing/routes.hpp"

namespace weft {

class PKeyTables;
class CompiledPolicy;

/// The subnet as a finished sweep left it: what the SA and the operator's tools answer from.
/// All parts share node and port indices, and none ever changes.
struct SubnetView {
  Generation generation = 0;
  /// Its topology holds the PortInfo and SwitchInfo that devices last returned.
  std::shared_ptr<const Subnet> subnet;
  std::shared_ptr<const Routes> routes;
  std::shared_ptr<const QosTables> qos;
  /// The partitions, and each port's keys.
  std::shared_ptr<const PKeyTables> pkeys;
  /// The QoS policy, bound to this subnet's ports. Null without one, or with QoS off.
  std::shared_ptr<const CompiledPolicy> policy;
  /// The key `subnet_timeout`, which is also the default packet lifetime of paths.
  std::uint8_t subnet_timeout = 18;
  /// The proof has shown that `routes` join all hosts that usable links join.
  bool reaches_all_hosts = false;
  /// Devices may hold other tables than these. See `early_answers_table`.
  bool tables_are_unread = false;

  const Topology& topology() const { return *subnet->topology; }
};

}  // namespace weft
