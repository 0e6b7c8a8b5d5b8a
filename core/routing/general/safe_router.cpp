#include "core/routing/general/safe_router.hpp"

namespace weft::general {

SafeRouter::SafeRouter(const Network& network, const SpanningTree& tree, TurnSet turns)
    : network_(&network), tree_(&tree), turns_(std::move(turns)), tied_(network.size()) {}

void SafeRouter::route(const Target& target, PathSearch& search, Exits exits) {
  std::ranges::fill(tied_, no_channel);
  const auto is_stranded = [&](SwitchIndex at) {
    return exits[at] == no_slot && at != target.home &&
           tree_->root_of(at) == tree_->root_of(target.home);
  };
  // A tied switch is always reached, so each pass ties at least one more.
  while (search.run(target.home, exits, this) < network_->size()) {
    // The tree path of the stranded switch nearest the root is the shortest, and may free others.
    const auto stranded = std::ranges::find_if(tree_->order(), is_stranded);
    if (stranded == tree_->order().end()) return;
    tie_to_escape_path(*stranded, target.home);
    discard(target, exits);
  }
}

void SafeRouter::discard(const Target& /*target*/, ConstExits exits) {
  for (const SwitchIndex at : network_->switches()) {
    const Channel exit = exit_of(*network_, exits, at);
    if (exit == no_channel) continue;
    const Channel onward = exit_of(*network_, exits, network_->to(exit));
    if (onward != no_channel) turns_.release({exit, onward});
  }
}

bool SafeRouter::may_take(Channel exit, Channel onward) const {
  const Channel tied = tied_[network_->from(exit)];
  if (tied != no_channel) return exit == tied;
  return onward == no_channel || !turns_.is_refused({exit, onward});
}

bool SafeRouter::take(Channel exit, Channel onward) {
  if (!may_take(exit, onward)) return false;
  if (onward == no_channel || turns_.hold({exit, onward})) return true;
  turns_.remember_refusal({exit, onward});
  return false;
}

void SafeRouter::tie_to_escape_path(SwitchIndex stranded, SwitchIndex home) {
  while (stranded != home) {
    if (tree_->depth(stranded) >= tree_->depth(home)) {
      tied_[stranded] = tree_->up(stranded);
      stranded = network_->to(tree_->up(stranded));
    } else {
      const Channel down = network_->reverse(tree_->up(home));
      home = network_->from(down);
      tied_[home] = down;
    }
  }
}

}  // namespace weft::general
