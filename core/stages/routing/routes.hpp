#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/stages/qos/qos_hooks.hpp"
#include "core/stages/routing/switch_graph.hpp"

namespace weft {

/// The links of a multicast tree, each cable once, as indices into `SwitchGraph::links()`.
using MulticastLinks = std::vector<std::uint32_t>;

/// A set of SLs: bit n stands for SL n.
using SlBits = std::uint16_t;
inline constexpr SlBits every_sl = 0xffff;
constexpr SlBits bit_of(Sl sl) { return 1U << raw(sl); }

/// An engine's say in QoS and multicast. Each default leaves the decision as it was.
/// Hooks never change once made, and any thread may call them.
class RoutingHooks : public QosHooks {
 public:
  /// Whether `path_sl` is overridden.
  virtual bool shapes_path_sl() const { return false; }
  /// The SL from an end port to a LID, given the one chosen so far. It depends on the source only
  /// through the source's switch, which lets the proof treat a switch's hosts as one.
  virtual Sl path_sl(PortIndex /*source*/, Lid /*destination*/, Sl hint) const { return hint; }
  /// Every SL that `path_sl` gives for some hint. Overriding it only makes the proof faster.
  virtual SlBits path_sls(PortIndex source, Lid destination) const {
    SlBits sls = 0;
    for (std::uint8_t hint = 0; hint < sl_count; ++hint) {
      sls |= bit_of(path_sl(source, destination, Sl{hint}));
    }
    return sls;
  }

  /// A tree that joins these switches; nothing leaves the choice to the default.
  virtual std::optional<MulticastLinks> multicast_tree(
      std::span<const SwitchIndex> /*members*/) const {
    return std::nullopt;
  }
};

/// What an engine makes of a switch graph.
struct Routes {
  /// The graph that the indices in `tables` and `hooks` belong to.
  std::shared_ptr<const SwitchGraph> graph;
  Lfts tables;
  /// Never null.
  std::shared_ptr<const RoutingHooks> hooks = std::make_shared<RoutingHooks>();
  /// The name of the engine that made them.
  std::string engine;
  /// They began as the tables found in the fabric, which are not those that `engine` would make.
  bool adopted = false;
  /// Whether `auto` picked that engine.
  bool chosen_by_auto = false;
  /// For the operator: what the engine recognised or chose, and what is wrong or lost.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
};

}  // namespace weft
