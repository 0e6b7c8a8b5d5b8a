#pragma once

#include <stdexcept>

#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// A name that fits no node or port, or more than one. Its text is for the operator.
struct BadName : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What an operator's name stands for.
struct Named {
  NodeIndex node = no_node;
  /// Set if the name singles out a port: `NODE/PORT`, or the GUID or a LID of a host's port.
  PortIndex port = no_port;
  /// Set if the name is a LID.
  Lid lid = no_lid;
};

/// All that a name stands for, each once and never nothing. It is a description, its first word, a
/// short name, a name from the node name map, a node or port GUID, a LID, a glob or a Slurm host
/// list, each with an optional `/PORT`. `lid:N` is a LID even where a description is that number.
/// It throws `BadName`, as the others do.
std::vector<Named> find_all_named(const Subnet& subnet, std::string_view name);

/// The one node or port that a name stands for.
Named find_named(const Subnet& subnet, std::string_view name);

/// The end port that a name stands for: a switch's port 0, or a server's first port with a LID.
Named find_named_end(const Subnet& subnet, std::string_view name);

/// The port that a name stands for. A host with one cable needs no `/PORT`.
PortIndex find_named_port(const Subnet& subnet, std::string_view name);

/// Whether a name, a glob or a host list fits a description, its first word or its short name.
bool answers_to(std::string_view description, std::string_view name);

/// The GUID that a name spells, if it is `0x` and more digits than a LID has.
std::optional<Guid> guid_in(std::string_view name);

}  // namespace weft
