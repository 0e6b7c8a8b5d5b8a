#pragma once

#include "core/routing/torus/board.hpp"

namespace weft::torus {

/// Completes a board on which not every cable can fit, so that few do not.
///
/// The best supported switches are placed first. The torus thus grows around a wrong cable, whose
/// ends are then placed by their other neighbours. A switch with no free cell beside any of its
/// neighbours stays unplaced. Those that are placed already are not moved.
void place_by_best_fit(Board& board);

}  // namespace weft::torus
