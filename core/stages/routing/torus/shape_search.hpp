#pragma once

#include <optional>

#include "core/stages/routing/torus/layout.hpp"

namespace weft::torus {

/// The smallest closed grid that the cabling fits, with the switches in any orientation on it.
/// A mesh is found as a torus that lacks the links across one plane.
std::optional<Layout> search_shape(const std::shared_ptr<const SwitchGraph>& graph);

/// The coordinate that follows a plane which no link crosses, if the dimension has such a plane.
std::optional<unsigned> find_open_end(const Layout& layout, unsigned dimension);

}  // namespace weft::torus
