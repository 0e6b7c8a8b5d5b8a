#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "core/fabric/mad/notice.hpp"
#include "sim/device.hpp"

namespace weft::sim {

/// A notice that an end port wants to send to its SM.
struct RaisedTrap {
  PortIndex port;
  Notice notice;
};

/// The devices and cables of a simulated subnet, with no notion of time. Nodes have the indices of
/// the blueprint, which are not those of a discovered `Topology`. A copy is a fabric of its own.
class Fabric {
 public:
  /// Every link starts in Init, with the blueprint's LIDs and factory tables. `hardware` is by
  /// node; nodes past its end get the default.
  explicit Fabric(const Blueprint& blueprint, std::span<const Hardware> hardware = {});

  std::span<const Device> devices() const { return devices_; }
  std::span<const DevicePort> ports() const { return ports_; }
  const Device& device(NodeIndex node) const { return devices_[node]; }
  Device& device(NodeIndex node) { return devices_[node]; }
  const DevicePort& port(PortIndex index) const { return ports_[index]; }
  DevicePort& port(PortIndex index) { return ports_[index]; }
  const Device& device_of(PortIndex index) const { return devices_[ports_[index].node]; }
  Device& device_of(PortIndex index) { return devices_[ports_[index].node]; }
  auto node_indices() const { return std::views::iota(NodeIndex{0}, NodeIndex(devices_.size())); }
  auto port_indices() const { return std::views::iota(PortIndex{0}, PortIndex(ports_.size())); }

  /// The node with this name in the file, description, or node or port GUID. It throws
  /// `std::invalid_argument` if there is none, or if several share the description.
  NodeIndex node_named(std::string_view name) const;
  /// A port of a node. It throws `std::invalid_argument` if there is none.
  PortIndex port_of(NodeIndex node, unsigned number) const;
  PortIndex port_named(std::string_view name, unsigned number) const {
    return port_of(node_named(name), number);
  }
  /// `"description" port N`, safe to print.
  std::string port_name(PortIndex index) const;
  /// Where software on a node attaches: a switch's port 0, or the first port with a cable.
  PortIndex seat(NodeIndex node = 0) const;

  bool is_end_port(PortIndex index) const {
    return device_of(index).is_switch() == (ports_[index].number == 0);
  }
  /// The end port that speaks for a port: itself, or port 0 on a switch.
  PortIndex end_port_of(PortIndex index) const {
    return device_of(index).is_switch() ? device_of(index).first_port : index;
  }
  /// The far end of a port's link while that is up, else `no_port`.
  PortIndex link_peer(PortIndex index) const {
    return ports_[index].link_is_up() ? ports_[index].peer : no_port;
  }

  /// The data rate at which a port's link has trained, in Gb/s after line coding; 0 if it is down.
  double gigabits(PortIndex index) const;

  /// The SL2VL map of packets that leave by `output`. `input` is 0 unless that is on a switch.
  Sl2VlMap sl2vl(PortIndex output, PortNumber input = 0) const;
  /// As many entries as the port has.
  std::vector<VlArbEntry> arbitration(PortIndex index, VlArbPriority priority) const;
  unsigned pkey_capacity(PortIndex index) const;
  PKey pkey(PortIndex index, unsigned entry) const;
  /// The whole table, with its empty entries.
  std::vector<PKey> pkeys(PortIndex index) const;

  /// Pulls the cable of a port, if it has one.
  void pull(PortIndex index);
  /// Puts it back. The link comes up in Init.
  void plug(PortIndex index);
  /// Cables two ports to each other, after taking away the cables that they have.
  void connect(PortIndex a, PortIndex b);
  /// Has a port's link train again, to no more than this width and speed from now on.
  void degrade(PortIndex index, std::uint8_t lanes, std::optional<LaneSpeed> speed);
  /// The node's links go down, and it loses all that the SM has set.
  void power_off(NodeIndex node);
  void power_on(NodeIndex node);
  /// Gives a node the GUIDs of another, and restarts it.
  void copy_guids(NodeIndex node, NodeIndex original);
  /// Gives every such node its own GUIDs back, and restarts it.
  void restore_guids();
  /// Changes a node's description, which it tells the SM by trap 144.
  void describe(NodeIndex node, std::string description);
  /// Changes IsSM of an end port, which it tells the SM by trap 144.
  void set_is_sm(PortIndex end_port, bool is_sm);
  /// Takes a link down and, unless something keeps it down, up again to Init.
  void retrain(PortIndex index);

  /// Has the end port that speaks for `index` send a trap, if it knows an SM.
  template <WireStruct Details>
  void raise(PortIndex index, TrapNumber number, const Details& details) {
    raise(index, number, std::span<const std::uint8_t>(bytes_of(details)));
  }
  /// The traps raised since the last call.
  std::vector<RaisedTrap> take_traps() { return std::exchange(traps_, {}); }

 private:
  /// A node's GUID, and those of its ports by number.
  struct Identity {
    Guid node;
    std::vector<Guid> ports;
  };

  Identity identity(NodeIndex node) const;
  void assume(NodeIndex node, const Identity& identity);
  void add_device(const Blueprint::Node& plan, const Hardware& hardware);
  void reset(NodeIndex node);
  void take_down(PortIndex index);
  void train(PortIndex index);
  void note_link_change(PortIndex index);
  void raise_local_change(PortIndex end_port, std::uint16_t flags);
  void raise(PortIndex index, TrapNumber number, std::span<const std::uint8_t> details);

  std::vector<Device> devices_;
  std::vector<DevicePort> ports_;
  std::vector<RaisedTrap> traps_;
  std::map<NodeIndex, Identity> own_identities_;
};

}  // namespace weft::sim
