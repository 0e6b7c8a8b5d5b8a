#pragma once

#include <unordered_map>
#include <vector>

#include "core/fabric/topology/subnet.hpp"
#include "core/stages/qos/arbitration.hpp"
#include "core/stages/qos/qos_hooks.hpp"
#include "core/stages/qos/settings.hpp"

namespace weft {

/// What the `qos-setup` section of the policy sets on one port, over its class.
struct PortQosOverride {
  std::optional<std::uint8_t> high_limit;
  std::optional<VlArbTable> vlarb_high;
  std::optional<VlArbTable> vlarb_low;
  /// For the input ports that `sl2vl` does not name.
  std::optional<Sl2VlMap> sl2vl_of_any_input;
  /// By input port. An end port has input 0.
  std::unordered_map<PortNumber, Sl2VlMap> sl2vl;
};

/// By output port.
using QosOverrides = std::unordered_map<PortIndex, PortQosOverride>;

PortClass class_of(const Topology& topology, PortIndex port);

/// Whether a port has SL2VL maps that can be set.
bool maps_sls(const Subnet& subnet, PortIndex port);
/// A port on a usable link between switches that has several data VLs and no such maps, so that
/// nobody knows which VL an SL takes there; `no_port` if there is none.
PortIndex first_unmapped_link(const Subnet& subnet);

/// What a device has said to a table.
enum class TableState : std::uint8_t { intended, acknowledged, refused };

/// The SL2VL maps and arbitration tables that every port should have. Equal ones are stored once.
class QosTables {
 public:
  /// Class, then override, then the engine's hook, then the port's limits.
  QosTables(const Subnet& subnet, const QosSettings& settings, const QosOverrides& overrides,
            const QosHooks& hooks);
  /// The same tables for a subnet with the same indices, in which these nodes have changed. Neither
  /// has overrides or hooks, and no port may have refused a table. The other ports keep their
  /// state.
  QosTables revised(const Subnet& subnet, const QosSettings& settings,
                    const NodeSelection& changed) const;
  /// See `SharedArray::shares_with`.
  bool shares_with(const QosTables& other, PortIndex port) const {
    return ports_.shares_with(other.ports_, port);
  }

  /// Whether the tables are programmed at all. If not, devices keep maps that Weft does not know,
  /// and `sl2vl` is only a guess: the built-in default.
  bool enabled() const { return enabled_; }
  /// Whether `sl2vl` is right for every link between switches, once the tables are programmed.
  bool knows_maps_between_switches() const { return knows_maps_; }
  /// Whether the maps between switches can be what keeps routes free of credit loops. Maps that
  /// treat all input ports alike cannot, unless an engine chooses the SLs.
  bool maps_prevent_loops() const { return maps_prevent_loops_; }

  /// What the tables of a class are worked out from, unless they are configured themselves.
  const std::optional<ShareRequest>& shares(PortClass port_class) const {
    return shares_[raw(port_class)];
  }

  /// The map for packets that enter by `input` and leave by `output`. An end port has input 0.
  /// A port that takes no map is given as dropping nothing.
  const Sl2VlMap& sl2vl(PortIndex output, PortNumber input) const {
    const Entry& entry = ports_[output];
    return maps_[entry.first_map + (entry.per_input ? input : 0)];
  }
  /// Whether the port's maps differ by input port.
  bool depends_on_input(PortIndex output) const { return ports_[output].per_input; }
  /// Whether the port is up and takes an SL2VL map.
  bool takes_sl2vl(PortIndex output) const { return ports_[output].takes_sl2vl; }

  /// Null for a port that is down or takes none: a base port 0, or a port with one data VL.
  const Arbitration* arbitration(PortIndex port) const {
    const auto index = ports_[port].arbitration;
    return index < arbitrations_.size() ? &arbitrations_[index] : nullptr;
  }

  /// Both are `intended`, unless the port is as in `QosWriter::programmed()`.
  TableState sl2vl_state(PortIndex port) const { return ports_[port].sl2vl_state; }
  TableState arbitration_state(PortIndex port) const { return ports_[port].arbitration_state; }
  void set_states(PortIndex port, TableState sl2vl, TableState arbitration);
  bool has_refusals() const { return has_refusals_; }

 private:
  class Builder;

  struct Entry {
    std::uint32_t first_map = 0;
    std::uint32_t arbitration = ~0U;
    bool per_input = false;
    bool takes_sl2vl = false;
    TableState sl2vl_state = TableState::intended;
    TableState arbitration_state = TableState::intended;

    bool operator==(const Entry&) const = default;
  };

  bool enabled_;
  bool knows_maps_;
  bool maps_prevent_loops_;
  bool has_refusals_ = false;
  SharedArray<Entry> ports_;
  std::vector<Sl2VlMap> maps_;
  std::vector<Arbitration> arbitrations_;
  std::array<std::optional<ShareRequest>, 4> shares_;
};

}  // namespace weft
