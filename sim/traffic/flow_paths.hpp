#pragma once

#include "sim/traffic/traffic.hpp"

namespace weft::sim {

/// The way of each flow's packets, from the tables that the devices hold.
class FlowPaths {
 public:
  struct Path {
    /// Its hops are those from `first` up to `end`.
    std::uint32_t first = 0;
    std::uint32_t end = 0;
    std::uint16_t payload = 0;
    /// What happens after the last hop; none means that packets arrive.
    std::optional<Drop> drop;

    unsigned bytes() const { return payload + packet_overhead; }
  };

  FlowPaths(const Fabric& fabric, std::span<const Flow> flows);

  const Path& operator[](std::size_t flow) const { return paths_[flow]; }
  Channel hop(std::uint32_t index) const { return hops_[index]; }
  std::size_t hop_count() const { return hops_.size(); }

 private:
  std::optional<Drop> walk(const Fabric& fabric, const Flow& flow);

  std::vector<Path> paths_;
  std::vector<Channel> hops_;
  /// By node: the last flow that passed it, from 1.
  std::vector<std::uint32_t> visits_;
};

}  // namespace weft::sim
