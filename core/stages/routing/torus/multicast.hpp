#pragma once

#include <optional>

#include "core/stages/routing/routes.hpp"
#include "core/stages/routing/torus/layout.hpp"

namespace weft::torus {

/// A tree of all switches, of which every multicast group uses a part.
///
/// From the root it follows the x ring, from there the y rings and from those the z rings, and it
/// crosses a dateline only on a ring that a failure has opened. Without missing switches that is
/// free of credit loops together with unicast, on SL 0 and SL 8.
class MasterTree {
 public:
  /// Switches that the rings do not reach are hung on a neighbour, first tried in the direction
  /// `first_choice`. The layout's switches must all be connected by its links.
  MasterTree(const Layout& layout, SwitchIndex root, Direction first_choice = Direction::x_plus);

  /// The smallest part that joins these switches.
  MulticastLinks joining(std::span<const SwitchIndex> members) const;

 private:
  struct Branch {
    SwitchIndex parent;
    SwitchIndex child;
    std::uint32_t link;
  };

  void add(const Layout& layout, SwitchIndex parent, Direction direction);
  void follow_ring(const Layout& layout, SwitchIndex from, unsigned dimension);
  void hang_the_rest(const Layout& layout, Direction first_choice);

  /// Parents come before their children.
  std::vector<Branch> branches_;
  std::vector<bool> reached_;
};

/// All switches, best root first: in a plane without missing switches, then near the middle.
std::vector<SwitchIndex> rank_roots(const Layout& layout);

}  // namespace weft::torus
