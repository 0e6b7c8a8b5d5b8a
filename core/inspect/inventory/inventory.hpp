#pragma once

#include "core/inspect/inventory/switch_tiers.hpp"

namespace weft {

/// A fabric's equipment, as its operators count it.
class Inventory {
 public:
  /// The adapters whose descriptions begin with one host's name. Those with no such name are
  /// grouped by their system image GUID.
  struct Server {
    /// Empty if it has none.
    std::string name;
    /// The cabled ports, in the natural order of their descriptions.
    std::vector<PortIndex> ports;
  };

  /// Two or more switches with one system image GUID.
  struct Chassis {
    Guid guid{};
    /// Empty if it has none.
    std::string name;
    std::vector<NodeIndex> switches;
  };

  explicit Inventory(std::shared_ptr<const Topology> topology);

  const Topology& topology() const { return *topology_; }
  const SwitchTiers& tiers() const { return tiers_; }
  /// In the natural order of their names, and those without one last.
  const std::vector<Server>& servers() const { return servers_; }
  const std::vector<Chassis>& chassis() const { return chassis_; }
  /// By tier, and then in the natural order of their short names.
  const std::vector<NodeIndex>& switches() const { return switches_; }

  /// The server of an adapter, and the chassis of a switch; or null.
  const Server* server_of(NodeIndex node) const;
  const Chassis* chassis_of(NodeIndex node) const;
  /// The rail of a host's port, from 0: the place among their servers' ports that most of the ports
  /// on its switch have. Nothing if no server on that switch has a second port.
  std::optional<unsigned> rail_of(PortIndex port) const;

 private:
  static constexpr std::uint32_t none = ~0U;

  void find_servers();
  void find_chassis();
  void find_rails();

  std::shared_ptr<const Topology> topology_;
  SwitchTiers tiers_;
  std::vector<Server> servers_;
  std::vector<Chassis> chassis_;
  std::vector<NodeIndex> switches_;
  /// By node: the index of its server or its chassis.
  std::vector<std::uint32_t> owners_;
  /// By switch node.
  std::vector<std::uint32_t> rails_;
};

}  // namespace weft
