#pragma once

#include <string>
#include <vector>

#include "core/stages/qos/settings.hpp"
#include "core/stages/routing/torus/layout.hpp"

namespace weft::torus {

/// The SL bit that tells the two QoS levels apart.
inline constexpr Sl upper_level{8};
/// An SL without its dateline bits.
constexpr Sl level_of(Sl sl) { return static_cast<Sl>(raw(sl) & raw(upper_level)); }

/// The fewest data VLs among the ports of one kind, and a port that has so few.
struct Narrowest {
  unsigned data_vls = 15;
  PortIndex port = no_port;
};

/// How SLs and VLs are used on a layout. SL bits 0 to 2 are the datelines crossed, bit 3 the level.
class VlScheme {
 public:
  /// `layout` must outlive this.
  explicit VlScheme(const Layout& layout);

  /// Between switches, VL bit 0 is the dateline bit of the link's dimension, bit 1 marks a turn
  /// against dimension order, and bit 2 is the level. To and from an end port, bit 0 is the level.
  Sl2VlMap sl2vl(PortIndex output, PortNumber input) const;
  /// On a switch port that faces an adapter, turns the weights of VL0 and VL4 into VL0 and VL1.
  void shape_arbitration(PortIndex port, VlArbPriority priority, VlArbTable& table) const;
  /// The hint's level and the datelines between the two switches, whatever has failed.
  Sl path_sl(SwitchIndex from, SwitchIndex to, Sl hint) const;

  unsigned switch_vls() const { return between_switches_.data_vls; }
  /// What is lost for want of VLs.
  std::vector<std::string> shortages() const;

 private:
  /// The dimension of the cable in a switch's port, if that is a link of the torus.
  std::optional<unsigned> dimension_at(SwitchIndex at, PortNumber port) const;

  const Layout& layout_;
  Narrowest between_switches_;
  Narrowest to_end_ports_;
  Sl2VlMap end_port_map_{};
  /// By the output's dimension, then by whether the turn is against dimension order.
  std::array<std::array<Sl2VlMap, 2>, dimension_count> link_maps_{};
};

/// Warnings about `qos_*` keys that the engine overrides, or that would make the levels unfair.
std::vector<std::string> review_qos_settings(const QosSettings& qos);

}  // namespace weft::torus
