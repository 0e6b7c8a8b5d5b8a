#pragma once

#include <optional>
#include <string_view>

#include "core/base/diagnostics.hpp"
#include "core/fabric/topology/blueprint.hpp"

namespace weft {

/// Whether `text` begins with a kind of shape and a colon, as `torus:4x4x4` does.
bool is_shape(std::string_view text);

/// Builds `ft2:RADIX`, `ft3:RADIX[,pods=N]`, `torus:4x4x4`, `mesh:4x4`, `ring:SWITCHES`,
/// `dragonfly:GROUP_SIZE[,global=N]` or `random:SWITCHES[,degree=N]`. Each also takes `,hosts=N`
/// per switch (per leaf in a tree), `,remove=FRACTION` of the links between switches, and
/// `,seed=N`. Hosts come first, as `host-0` and so on. The result depends on `spec` alone.
std::optional<Blueprint> make_shape(std::string_view spec, Diagnostics& diagnostics);

}  // namespace weft
