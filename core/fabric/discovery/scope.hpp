#pragma once

#include <map>
#include <set>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// How closely a sweep looks at a switch. Each includes the one before.
enum class Look : std::uint8_t {
  none,
  /// SwitchInfo, and a scan if that says that a port has changed state.
  light,
  /// Every port, and what is behind those whose link is new.
  scan,
  /// What is behind every port too, and all descriptions.
  heavy,
};

/// What an exploration reads of the fabric that it knows. What is new it always reads in full.
struct ExplorationScope {
  Look every_switch = Look::none;
  /// By node GUID.
  std::map<Guid, Look> switches;
  /// The port GUIDs whose PortInfo is read again.
  std::set<Guid> end_ports;
  /// The node GUIDs whose description is read again.
  std::set<Guid> descriptions;

  void add_switch(Guid node, Look look);
  /// Looks again at a port and its link.
  void add_port(const Topology& topology, PortIndex port);
  void merge(const ExplorationScope& other);
  bool empty() const { return *this == ExplorationScope{}; }
  bool operator==(const ExplorationScope&) const = default;
};

}  // namespace weft
