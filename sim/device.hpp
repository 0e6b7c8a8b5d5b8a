#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/mad/tables.hpp"
#include "core/fabric/topology/blueprint.hpp"
#include "sim/hardware.hpp"
#include "sim/port_counters.hpp"

namespace weft::sim {

/// A table that takes memory only up to the last entry that was written.
template <class Entry>
class GrowingTable {
 public:
  /// The entry, or `factory` if it was never written.
  Entry at(std::size_t index, Entry factory = {}) const {
    return index < entries_.size() ? entries_[index] : factory;
  }
  /// `count` entries from `first` on, to be written. Those that are new hold `factory`.
  std::span<Entry> open(std::size_t first, std::size_t count, Entry factory = {}) {
    if (entries_.size() < first + count) entries_.resize(first + count, factory);
    return std::span(entries_).subspan(first, count);
  }
  std::span<const Entry> written() const { return entries_; }
  void clear() { entries_.clear(); }

 private:
  std::vector<Entry> entries_;
};

/// What is wrong with a port's cable. Both ends hold it.
struct CableFaults {
  /// The most that the link trains to.
  std::uint8_t lanes = 12;
  std::optional<LaneSpeed> speed;
  /// Of the bits that this port receives.
  double bit_error_rate = 0;
  /// Symbol errors are counted when they are read. This is the last time, and what was left over.
  Instant counted_until;
  double partial_error = 0;
};

/// One port of a simulated device, with all that an SM can set on it.
struct DevicePort {
  NodeIndex node = no_node;
  PortNumber number = 0;
  /// The far end of the cable, even while that is pulled; `no_port` if there is no cable.
  PortIndex peer = no_port;
  bool pulled = false;
  CableFaults cable;
  /// The most that the port can do.
  std::uint8_t lanes = 4;
  LaneSpeed speed = LaneSpeed::sdr;
  /// FDR10 shows in a vendor's attribute, and as QDR in PortInfo.
  bool fdr10_enabled = false;
  bool fdr10_active = false;
  /// For end ports.
  Guid guid{};
  PortInfo info{};
  /// When the M_Key stops protecting reads, once a wrong key has started the lease.
  std::optional<Instant> lease_ends;
  /// How often the SM has asked the port's clients to register again.
  std::uint32_t reregistrations = 0;
  /// The SL of the last MAD that the SA sent to it.
  std::optional<Sl> sl_from_sa;
  PortCounters counters;
  /// The congestion control attributes that an end port has been sent, by attribute and block.
  std::map<std::pair<std::uint16_t, std::uint32_t>, std::vector<std::uint8_t>> congestion;

  /// Read these through `Fabric`, which knows the factory settings.
  GrowingTable<PKey> pkeys;
  GrowingTable<Guid> guids;
  /// By input port, for packets that leave by this port. An end port has one map.
  GrowingTable<Sl2VlMap> sl2vl;
  /// By `VlArbPriority`.
  std::array<GrowingTable<VlArbEntry>, 2> arbitration;

  bool link_is_up() const { return info.state >= PortState::init; }
  bool is_active() const { return info.state == PortState::active; }
  /// Whether an end port answers to this LID.
  bool has_lid(Lid lid) const {
    return info.lid != no_lid && raw(lid) >> info.lmc == raw(info.lid.value()) >> info.lmc;
  }
};

/// A simulated switch, adapter or router.
struct Device {
  /// The name in the topology file.
  std::string name;
  std::string description;
  Hardware hardware;
  NodeInfo info{};
  /// The index of port 0, which is a placeholder unless the device is a switch.
  PortIndex first_port = no_port;
  bool powered = true;
  /// The management agent answers nothing, while the device still forwards.
  bool silent = false;
  /// It takes no data packets, so its links return no credits. Its agents still answer.
  bool stalled = false;
  bool led = false;
  /// Those of its hardware, and those that faults have added.
  Quirks quirks;

  SwitchInfo switch_info{};
  GrowingTable<PortNumber> linear;
  /// Port masks, at `multicast_index`.
  GrowingTable<std::uint16_t> multicast;

  bool is_switch() const { return info.type == NodeType::switch_node; }
  PortIndex port(PortNumber number) const { return first_port + number; }
  auto ports() const { return std::views::iota(first_port, first_port + 1 + info.port_count); }
  /// The ports that can take a cable.
  auto external_ports() const {
    return std::views::iota(first_port + 1, first_port + 1 + info.port_count);
  }

  /// The port by which a switch sends a unicast LID on, or `no_route`.
  PortNumber route(Lid lid) const {
    return lid > switch_info.linear_top ? no_route : linear.at(raw(lid), no_route);
  }
  /// How many masks of 16 ports make up one multicast entry.
  unsigned multicast_positions() const { return info.port_count / 16 + 1; }
  std::size_t multicast_index(std::size_t entry, unsigned position) const {
    return entry * multicast_positions() + position;
  }
  /// The ports by which a switch sends a multicast LID on.
  std::vector<PortNumber> multicast_ports(Lid lid) const;
};

}  // namespace weft::sim
