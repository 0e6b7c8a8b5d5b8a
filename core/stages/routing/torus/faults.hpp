#pragma once

#include <string>
#include <vector>

#include "core/stages/routing/torus/layout.hpp"

namespace weft::torus {

/// Findings for the operator, one phrase each.
using Phrases = std::vector<std::string>;

/// `the switch at (1,2,0)` for each empty cell, then `the link from A to B` for each pair of
/// neighbours without one.
Phrases missing_parts(const Layout& layout);
/// For each cable that joins switches which are not neighbours: its ends, and where it belongs.
Phrases stray_cables(const Layout& layout);
/// For each ring that is cut into pieces: the failures that cut it.
Phrases split_rings(const Layout& layout);
/// Which switches and cables came, went or moved.
Phrases changes_between(const Layout& before, const Layout& after);

/// At most `limit` of the phrases, then one that counts the rest.
Phrases at_most(std::size_t limit, Phrases phrases);
/// The first few phrases as one.
std::string listed(Phrases phrases, std::string_view separator = "; ");

}  // namespace weft::torus
