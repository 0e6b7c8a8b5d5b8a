#pragma once

#include <string>
#include <vector>

#include "core/fabric/topology/link_speed.hpp"

namespace weft {

/// A fabric from a topology file or a generated topology: what the simulator is built from.
struct Blueprint {
  struct Port {
    /// The far end, as an index into `nodes` and a port number; `no_node` if there is no cable.
    NodeIndex peer = no_node;
    PortNumber peer_port = 0;
    /// For end ports.
    Guid guid{};
    Lid lid = no_lid;
    std::uint8_t lmc = 0;
    /// 1, 2, 4, 8 or 12.
    std::uint8_t lanes = 4;
    LaneSpeed speed = LaneSpeed::edr;
    /// The file does not give both the width and the speed.
    bool rate_is_assumed = false;
  };

  struct Node {
    NodeType type = NodeType::adapter;
    /// The name by which the file refers to the node, such as `S-0002c90200000000`.
    std::string name;
    std::string description;
    Guid guid{};
    Guid system_image_guid{};
    std::uint32_t vendor_id = 0;
    std::uint16_t device_id = 0;
    bool enhanced_port0 = false;
    /// The file gives no GUID of the node.
    bool guid_is_made_up = false;
    /// By port number. Entry 0 is a switch's management port, and unused on other nodes.
    std::vector<Port> ports = std::vector<Port>(1);
  };

  /// Clients attach at the first node unless they name another.
  std::vector<Node> nodes;

  /// Cables two ports, adding ports to either node as needed.
  void connect(NodeIndex a, PortNumber a_port, NodeIndex b, PortNumber b_port);
  /// Takes the cable, if any, out of a port and its peer.
  void disconnect(NodeIndex node, PortNumber port);
};

/// The topology that an SM on the first node would discover if every port had 8 data VLs, 8
/// arbitration entries and MTU 4096, and every link were in Init.
Topology survey(const Blueprint& blueprint);

/// The nodes and cables of a topology, with the SM's node first and the LIDs that the ports hold.
Blueprint to_blueprint(const Topology& topology);

/// Writes a width and a speed into the active, supported and enabled fields of `info`.
void set_link_rate(PortInfo& info, unsigned lanes, LaneSpeed speed);

}  // namespace weft
