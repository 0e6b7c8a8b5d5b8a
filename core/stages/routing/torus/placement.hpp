#pragma once

#include <variant>

#include "core/stages/routing/engine.hpp"
#include "core/stages/routing/torus/layout.hpp"
#include "core/stages/routing/torus/torus_config.hpp"

namespace weft::torus {

/// Gives every switch its coordinates, starting from the first seed that is all there.
///
/// Switches and links may be missing, and a few cables wrong. It refuses rather than guess where
/// the cabling allows a switch two places, because a wrong guess would change path SLs.
std::variant<Layout, Refusal> place_switches(const std::shared_ptr<const SwitchGraph>& graph,
                                             const TorusConfig& config);

/// A warning for each seed that would give other coordinates than the switches have.
std::vector<std::string> disagreeing_seeds(const Layout& layout, const TorusConfig& config);

}  // namespace weft::torus
