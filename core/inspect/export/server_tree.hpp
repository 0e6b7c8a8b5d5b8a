#pragma once

#include "core/inspect/inventory/inventory.hpp"

namespace weft {

/// A fabric as a scheduler needs it: a tree in which each server has one place. The leaves of a
/// server's rails count as one switch, and so do the switches that join the same groups below.
struct ServerTree {
  struct Group {
    /// That of its first switch. It is unique, and fit for Slurm and for a Kubernetes label.
    std::string name;
    /// On the lowest level servers, and above it groups of the level below.
    std::vector<std::string> members;
  };

  /// From the leaves up. The last has one group.
  std::vector<std::vector<Group>> levels;
  /// The servers that have no name, and are left out.
  std::size_t unnamed = 0;

  /// `chosen` says by node whether a server with that adapter is wanted; empty for all.
  static ServerTree of(const Inventory& inventory, const std::vector<bool>& chosen = {});
};

}  // namespace weft
