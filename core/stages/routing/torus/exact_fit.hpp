#pragma once

#include <functional>

#include "core/stages/routing/torus/board.hpp"

namespace weft::torus {

/// Is shown a board with every switch that cables lead to, and says whether to look for another.
using FitVisitor = std::function<bool(const Board&)>;

/// Finds the ways to complete a board so that every cable joins two neighbouring cells.
///
/// A switch is placed once only one cell is left for it, which settles a whole torus unless much
/// of it is missing; only then does the search guess and backtrack. Each switch examined costs one
/// unit of `effort`, and the search ends when that is spent. The board is left as it was.
void find_exact_fits(Board& board, std::size_t& effort, const FitVisitor& visit);

}  // namespace weft::torus
