#pragma once

#include "core/stages/routing/torus/board.hpp"

namespace weft::torus {

/// The ways found to complete a board on which not every cable can fit, so that the fewest do not.
/// More than one means a tie. A switch with no free cell beside any neighbour stays unplaced.
///
/// It starts from exact fits of the cables that look most like a torus's, and from none. The best
/// supported switches are then placed first, so that the torus grows around a wrong cable, whose
/// ends are placed by their other neighbours.
std::vector<Board> find_best_fits(const Board& seeded, const Neighbours& neighbours);

}  // namespace weft::torus
