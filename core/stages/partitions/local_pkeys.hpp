#pragma once

#include <optional>

#include "core/stages/subnet_view.hpp"

namespace weft {

/// Where the SM's port holds a key of a partition: the full one if it has both.
std::optional<std::uint16_t> local_pkey_index(const SubnetView& view, PKey partition);

}  // namespace weft
