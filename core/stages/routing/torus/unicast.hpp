#pragma once

#include "core/stages/routing/torus/layout.hpp"

namespace weft::torus {

struct EarlierTables {
  const Layout& layout;
  const Lfts& tables;
};

/// Dimension-order tables for a layout without split rings.
///
/// A route takes the long way round a ring that a failure has opened. If the switch at which it
/// would turn is missing, it turns just before it, and finishes the dimension one row further on.
/// Parallel links take a switch's hosts in turn, in `port_order`, and so do the LIDs of one host.
/// Rows that come out as in `earlier`, which had the same `port_order`, are shared with it.
Lfts route_unicast(const Layout& layout, std::span<const PortNumber> port_order,
                   const EarlierTables* earlier = nullptr);

}  // namespace weft::torus
