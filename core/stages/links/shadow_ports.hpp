#pragma once

#include <unordered_map>
#include <vector>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// What is remembered of each port's PortInfo across sweeps, beyond the values in the topology.
class ShadowPorts {
 public:
  struct Entry {
    /// For addresses and for link settings: a digest of how the port's answer to the last Set
    /// differed from what was asked for. A value that it does not keep is not sent again.
    std::uint32_t address_gap = 0;
    std::uint32_t link_gap = 0;
    /// The same for the fields that clients cache, after the last Set with ClientReregister.
    std::uint32_t cached_gap = 0;
    /// A digest of the tuning that the port has refused, which is not sent again either.
    std::uint32_t refused_gap = 0;
    /// The spell of the link that the entry is about.
    Generation since = 0;
    /// The SA may not know what the port's clients have registered.
    bool owes_reregistration = false;
    /// The link's VLs or a host's MTU were changed while it was up, and it has not trained since.
    bool owes_training = false;
    /// A sweep has got past its addresses, so it may hold tables that training would wipe.
    bool may_hold_tables = false;
  };

  /// Lines the entries up with a topology's ports. Those of links that went down start afresh.
  void follow(const Topology& topology);
  Entry& operator[](PortIndex port) { return entries_[port]; }
  /// Says of all ports whether they owe a reregistration. Otherwise only new ones do.
  void set_all_owing(bool owing);
  /// Has the tuning that ports refused tried again.
  void forget_refusals();
  /// Remembers, until it reboots, that a switch refuses SL2VL maps.
  void note_refused_maps(const Node& node) { refusing_maps_[node.guid()] = node.since; }
  auto switches_refusing_maps() const { return std::views::keys(refusing_maps_); }

 private:
  std::unordered_map<Guid, Generation> refusing_maps_;
  std::vector<Entry> entries_;
  /// Those of the topology that `entries_` are lined up with.
  NodeRevisions revisions_;
};

/// A digest of the bits in which two PortInfos differ, and of their wanted values. 0 if none do.
std::uint32_t gap_between(const PortInfo& wanted, const PortInfo& held);

}  // namespace weft
