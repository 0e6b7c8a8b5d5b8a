#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "core/base/ids.hpp"

namespace weft {

/// Forwarding tables as `dump_fts` prints them.
struct StoredTables {
  /// By the switch's GUID and then by LID; `no_route` where the file has no entry.
  std::map<Guid, std::vector<PortNumber>> ports;
  /// By LID: the GUID of the port that had it when the file was written, or 0 if it does not say.
  std::vector<Guid> owners;
};

/// What the files that steer routing say. A file that is not named leaves its member empty.
struct RoutingFiles {
  /// A switch's GUID and one of its ports.
  using SwitchPort = std::pair<Guid, PortNumber>;

  /// `root_guid_file`: switches, or hosts that stand for their switches.
  std::vector<Guid> roots;
  /// `cn_guid_file` and `io_guid_file`: port GUIDs.
  std::vector<Guid> compute_nodes;
  std::vector<Guid> io_nodes;
  /// `guid_routing_order_file`: the port GUIDs to route first.
  std::vector<Guid> routing_order;
  /// `ids_guid_file`: numbers that order switches of one rank, in place of their GUIDs.
  std::map<Guid, std::uint64_t> ids;
  /// `port_search_ordering_file`: for each switch, the ports that come before its others.
  std::map<Guid, std::vector<PortNumber>> port_orders;
  /// `hop_weights_file`: the cost of leaving by a port, where that is not 1.
  std::map<SwitchPort, std::uint8_t> hop_weights;
  /// `port_prof_ignore_file`: the ports whose load is not counted.
  std::set<SwitchPort> uncounted_ports;
  /// `lfts_file`.
  std::optional<StoredTables> tables;
  /// Whether there is a QoS policy or a partition with an SL, which an engine's SLs would overrule.
  bool assign_sls = false;
};

}  // namespace weft
