#pragma once

#include "core/stages/routing/general/turn_set.hpp"

namespace weft::general {

/// The routes to one LID: by switch, the slot of its exit. `no_slot` at the LID's own switch and
/// where there is no route.
using Exits = std::span<Slot>;
using ConstExits = std::span<const Slot>;

/// An index into `Paths::targets()`.
using TargetIndex = std::uint32_t;
inline constexpr TargetIndex no_target = ~TargetIndex{0};

/// A LID to be routed.
struct Target {
  Lid lid;
  SwitchIndex home;
  /// The port of `home` that leads to it.
  PortNumber port;
  /// The LID below this one on the same host port, whose links it should stay off.
  TargetIndex sibling = no_target;
};

/// Consecutive targets.
using TargetRange = std::ranges::iota_view<TargetIndex, TargetIndex>;

/// The routes to all LIDs while they are worked on, stored by LID.
class Paths {
 public:
  /// No routes yet. The files of compute and I/O nodes divide the hosts into groups.
  Paths(const Network& network, const RoutingInput& input);

  const Network& network() const { return *network_; }
  std::span<const Target> targets() const { return targets_; }
  const Target& target(TargetIndex index) const { return targets_[index]; }

  /// The hosts' LIDs, in groups that are each to be balanced by themselves, the weightiest first.
  std::span<const TargetRange> groups() const { return groups_; }
  /// The LIDs of switches that have hosts. They need no routes of their own: see `follow_hosts`.
  TargetRange followers() const { return {first_follower_, first_bare_}; }
  /// The LIDs of switches that have no hosts. They come last.
  TargetRange bare_switches() const { return {first_bare_, TargetIndex(targets_.size())}; }
  /// A host's LID on this switch, or `no_target`.
  TargetIndex first_host(SwitchIndex at) const { return first_hosts_[at]; }

  Exits exits(TargetIndex index) { return {&slots_[index * width_], width_}; }
  ConstExits exits(TargetIndex index) const { return {&slots_[index * width_], width_}; }

  /// Gives each follower the routes of its switch's first host, which adds no turn.
  void follow_hosts();
  /// Appends the turns on the way from a switch to a target.
  void append_turns(SwitchIndex source, TargetIndex index, std::vector<Turn>& turns) const;
  Lfts tables() const;

 private:
  void add_groups(std::span<const SwitchGraph::Endpoint* const> hosts);
  void add_switch_lids(bool with_hosts);

  const Network* network_;
  std::size_t width_;
  std::vector<Target> targets_;
  std::vector<TargetRange> groups_;
  std::vector<TargetIndex> first_hosts_;
  TargetIndex first_follower_ = 0;
  TargetIndex first_bare_ = 0;
  std::vector<Slot> slots_;
};

/// The channel by which a switch forwards, or `no_channel`.
inline Channel exit_of(const Network& network, ConstExits exits, SwitchIndex at) {
  return exits[at] == no_slot ? no_channel : network.channel(at, exits[at]);
}

/// How many hosts' paths to one LID each channel carries.
class Flows {
 public:
  struct Load {
    Channel channel;
    std::uint32_t paths;
  };

  explicit Flows(const Network& network)
      : network_(network), passing_(network.size()), waiting_(network.size()) {}

  /// Counts them for these routes, and forgets the previous ones.
  void count(ConstExits exits);
  /// The channels that carry any.
  std::span<const Load> loads() const { return loads_; }

 private:
  const Network& network_;
  /// By switch: the paths counted so far, and the neighbours whose paths are still to come.
  std::vector<std::uint32_t> passing_;
  std::vector<std::uint32_t> waiting_;
  std::vector<Load> loads_;
};

}  // namespace weft::general
