#pragma once

#include <vector>

#include "sim/fabric.hpp"

namespace weft::sim {

/// One VL of one link, in the direction that leaves `port`.
struct Channel {
  PortIndex port = no_port;
  Vl vl{};
};

/// Which channels wait for credits of which others.
class ChannelGraph {
 public:
  explicit ChannelGraph(const Fabric& fabric);

  /// Packets that came by `from` go on by `to`, which leaves the switch at the far end of `from`.
  void add(Channel from, Channel to);
  /// The channels of a cycle, or none.
  std::vector<Channel> find_cycle() const;

 private:
  static std::size_t id(Channel channel) { return channel.port * sl_count + raw(channel.vl); }
  const Device& far_switch(Channel channel) const {
    return fabric_.device_of(fabric_.port(channel.port).peer);
  }
  std::vector<Channel> successors(Channel channel) const;

  const Fabric& fabric_;
  /// By channel: where its row of `masks_` starts, or 0 while it has none.
  std::vector<std::uint32_t> rows_;
  /// A row has a mask of VLs for each output port of the far switch.
  std::vector<std::uint16_t> masks_ = {0};
};

}  // namespace weft::sim
