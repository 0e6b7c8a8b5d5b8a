#pragma once

#include <span>

#include "core/stages/partitions/pkey_tables.hpp"

namespace weft {

/// Places `wanted`, which must fit, in a table that holds `held`. The first key goes to index 0.
/// Any other that stays, even with another membership, keeps its index, as queue pairs use it.
PKeyLayout lay_out(std::span<const PKey> wanted, std::span<const PKey> held, unsigned capacity);

/// Drops the zeros at the end of a layout.
void trim(PKeyLayout& layout);

}  // namespace weft
