#pragma once

// What a node description says of the equipment.

#include <string>
#include <string_view>

#include "core/fabric/topology/topology.hpp"

namespace weft {

/// `leaf-4` for `MF0;leaf-4:MQM9701/U1`, and `core/L05/U1` for `MF0;core:CS7500/L05/U1`. Any other
/// description stays as it is.
std::string short_name(std::string_view description);

/// `core` for `MF0;core:CS7500/L05/U1`. Empty for a description of another form.
std::string_view chassis_name(std::string_view description);

/// `node12` for `node12 mlx5_0` and for `node12`. Empty for a description from the factory, and for
/// one that does not begin with a host's name.
std::string_view server_name(std::string_view description);
/// The same from a node's name in the node name map, or else from its description.
std::string_view server_name(const Node& node);

/// Whether someone has given the device this description, so that it tells it from others.
bool is_given_name(std::string_view description);

/// A node for a sentence: its short name, with its GUID if that name is no given one. Safe to
/// print.
std::string brief_name(std::string_view description, Guid guid);
std::string brief_name(const Topology& topology, NodeIndex node);
/// The same with `/PORT`.
std::string brief_port_name(const Topology& topology, PortIndex port);

/// Orders names as people do: `leaf-2` before `leaf-10`.
bool in_natural_order(std::string_view a, std::string_view b);

}  // namespace weft
