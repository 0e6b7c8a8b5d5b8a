#pragma once

#include "core/stages/routing/planner.hpp"
#include "sim/traffic/traffic.hpp"

namespace weft::testing {

/// A model that holds what a sweep would give it, for traffic to run on. The tables are copied in
/// without SMPs, and all lifetimes are infinite.
class Installed {
 public:
  /// `engine` is the only one to try. It throws if that refuses.
  Installed(sim::Fabric model, const QosSettings& qos, std::string_view engine = "auto",
            RoutingSettings settings = {});

  /// Gives the switches other tables for the same subnet.
  void install(const Routes& routes);

  /// The model's port for one of the plan's, and the reverse.
  PortIndex model_port(PortIndex planned) const { return model_ports_[planned]; }
  PortIndex planned_port(PortIndex model) const { return planned_ports_[model]; }
  /// The flows with the SLs that path records would give them, their own being the policy's.
  std::vector<sim::Flow> with_path_sls(std::vector<sim::Flow> flows) const;

  sim::Fabric fabric;
  std::shared_ptr<const Subnet> subnet;
  RoutingPlan plan;

 private:
  void install_port(PortIndex planned);

  std::vector<PortIndex> model_ports_;
  std::vector<PortIndex> planned_ports_;
};

}  // namespace weft::testing
