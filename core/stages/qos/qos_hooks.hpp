#pragma once

#include "core/fabric/mad/tables.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// A routing engine's say in SL2VL maps and VL arbitration. Each default changes nothing.
class QosHooks {
 public:
  virtual ~QosHooks() = default;

  /// Whether `sl2vl` is overridden. Such maps may depend on the input port.
  virtual bool shapes_sl2vl() const { return false; }
  /// The map for packets that enter by `input` and leave by `output`. An end port has input 0.
  virtual Sl2VlMap sl2vl(PortIndex /*output*/, PortNumber /*input*/, Sl2VlMap configured) const {
    return configured;
  }

  /// The SLs that the engine may give a path for which the policy has chosen `sl`: bit n for SL n.
  virtual std::uint16_t engine_sls(Sl sl) const { return 1U << raw(sl); }

  /// Rewrites a configured arbitration table, before that is fitted to the port's VLs and capacity.
  virtual void shape_arbitration(PortIndex /*port*/, VlArbPriority /*priority*/,
                                 VlArbTable& /*table*/) const {}
};

}  // namespace weft
