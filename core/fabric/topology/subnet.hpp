#pragma once

#include <memory>
#include <ranges>

#include "core/fabric/topology/difference.hpp"

namespace weft {

/// The LIDs of one end port: `2^lmc` of them from an aligned base.
struct LidRange {
  Lid base = no_lid;
  std::uint8_t lmc = 0;

  bool assigned() const { return base != no_lid; }
  unsigned size() const { return 1U << lmc; }
  Lid last() const { return base + (size() - 1); }
  bool contains(Lid lid) const { return assigned() && lid >= base && lid <= last(); }
  bool operator==(const LidRange&) const = default;
};

/// Which end port has which LIDs, both ways.
class LidMap {
 public:
  explicit LidMap(std::size_t port_count = 0) : ranges_(port_count) {}

  /// Gives free LIDs to an end port that has none.
  void assign(PortIndex port, LidRange range);
  /// Takes a port's LIDs away.
  void release(PortIndex port);

  /// Unassigned unless `port` is an end port.
  LidRange of(PortIndex port) const { return ranges_[port]; }
  /// The end port that has this LID, or `no_port`.
  PortIndex owner(Lid lid) const { return raw(lid) < owners_.size() ? owners_[raw(lid)] : no_port; }
  /// The highest LID in use.
  Lid top() const { return owners_.empty() ? no_lid : static_cast<Lid>(owners_.size() - 1); }

  /// See `SharedArray::shares_with`.
  bool shares_with(const LidMap& other, PortIndex port) const {
    return ranges_.shares_with(other.ranges_, port);
  }

 private:
  SharedArray<LidRange> ranges_;
  std::vector<PortIndex> owners_;
};

/// What is decided about a port before routing and QoS, so that both see the values in force.
struct PortParameters {
  /// Operational data VLs: 1, 2, 4, 8 or 15.
  std::uint8_t data_vls = 1;
  Mtu mtu = Mtu::bytes_256;
  /// Whether the port is to carry traffic: cabled and not held back, or a switch's port 0.
  bool usable = false;
  /// Its switch has refused SL2VL maps that routes rested on, and so counts as having none.
  bool refuses_maps = false;
  /// It has refused its lifetimes, thresholds, high limit or rates, and runs with its own.
  bool refuses_settings = false;

  bool operator==(const PortParameters&) const = default;
};

/// A topology with addresses and port parameters: the input of routing, QoS and the SA.
struct Subnet {
  std::shared_ptr<const Topology> topology;
  LidMap lids;
  /// By port index.
  SharedArray<PortParameters> parameters;
  std::uint64_t prefix = default_subnet_prefix;

  /// The far end of a port's link if that carries traffic, else `no_port`.
  PortIndex usable_peer(PortIndex port) const {
    return parameters[port].usable ? topology->port(port).peer : no_port;
  }
  /// Takes a port's link out of use, at both ends.
  void hold_back(PortIndex port) {
    parameters.edit(port).usable = parameters.edit(topology->port(port).peer).usable = false;
  }
  Lid sm_lid() const { return lids.of(topology->sm_port()).base; }
  Gid gid(PortIndex end_port) const { return {prefix, raw(topology->port(end_port).guid)}; }

  /// Whether a port has the LIDs and parameters that `was` has in `before`.
  bool has_same_addresses(PortIndex port, const Subnet& before, PortIndex was) const {
    return lids.of(port) == before.lids.of(was) && parameters[port] == before.parameters[was];
  }
  /// See `SharedArray::shares_with`.
  bool shares_with(const Subnet& other, PortIndex port) const {
    return lids.shares_with(other.lids, port) && parameters.shares_with(other.parameters, port);
  }
};

/// Gives each link the most VLs, up to the code `max_op_vls`, and the largest MTU of both ends.
SharedArray<PortParameters> decide_port_parameters(const Topology& topology, unsigned max_op_vls);

/// The same from one topology to the next, for which it decides only at the edited nodes.
class PortParameterCache {
 public:
  const SharedArray<PortParameters>& decide(const Topology& topology, unsigned max_op_vls);

 private:
  NodeRevisions revisions_;
  unsigned max_op_vls_ = 0;
  SharedArray<PortParameters> decided_;
};

/// As for topologies, with the ports whose LIDs or parameters differ.
NodeSelection select_changed(const Subnet& before, const Subnet& after);

}  // namespace weft
