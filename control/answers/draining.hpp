#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/json.hpp"

namespace weft::control {

/// A link, by one of its ports, or with no port a whole switch.
struct DrainTarget {
  NodeIndex node = no_node;
  PortIndex port = no_port;

  std::string name(const Topology& topology) const;
};

/// Adds a link or a switch to the drains. It refuses one that hosts have no way round.
DrainTarget add_drain(const Subnet& subnet, std::string_view name, Drains& drains);

/// Takes one out, and names it. A switch that has left the fabric goes by its GUID.
std::string remove_drain(const Subnet& subnet, std::string_view name, Drains& drains);

/// Why the routes that a dry run came to do not carry out the drains; empty if they do.
std::string why_not_drained(const DryRunResult& result, const Drains& drains);

Json drains_json(const Topology& topology, const Drains& drains);

}  // namespace weft::control
