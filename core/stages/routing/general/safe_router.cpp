#include "core/stages/routing/general/safe_router.hpp"

namespace weft::general {

SafeRouter::SafeRouter(const Network& network, const SpanningTree& tree, TurnSet turns)
    : network_(&network), tree_(&tree), turns_(std::move(turns)) {}

void SafeRouter::route(const Target& target, PathSearch& search, Exits exits) {
  escapes_.assign(network_->size(), no_channel);
  tied_ = escapes_;
  const auto is_stranded = [&](SwitchIndex at) {
    return exits[at] == no_slot && at != target.home &&
           tree_->root_of(at) == tree_->root_of(target.home);
  };
  // A tied switch is always reached. Each pass ties one more, and escape paths are never untied.
  while (search.run(target.home, exits, this) < network_->size()) {
    auto stranded = tree_->order() | std::views::filter(is_stranded);
    if (stranded.empty()) break;
    bool helped = false;
    for (const SwitchIndex at : stranded) helped |= tie_to_detour(at, target.home, exits);
    if (!helped) {
      tie_to_escape_path(stranded.front(), target.home);
      drop_detours();
    }
    discard(target, exits);
  }
  drop_detours();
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

bool SafeRouter::tie_to_detour(SwitchIndex stranded, SwitchIndex home, ConstExits exits) {
  struct Detour {
    std::size_t length;
    Turn start;

    auto operator<=>(const Detour&) const = default;
  };
  std::vector<Detour> detours;
  std::vector<Channel> path;
  for (const Channel first : network_->channels(stranded)) {
    for (const Channel second : network_->channels(network_->to(first))) {
      if (!may_take(second, no_channel) || !may_take(first, second)) continue;
      path = {first, second};
      if (extend(path, home, exits)) detours.push_back({path.size(), {first, second}});
    }
  }
  std::ranges::sort(detours);
  return std::ranges::any_of(detours, [&](const Detour& detour) {
    path = {detour.start.in, detour.start.out};
    return extend(path, home, exits) && try_tie(path);
  });
}

bool SafeRouter::extend(std::vector<Channel>& path, SwitchIndex home, ConstExits exits) const {
  for (;;) {
    const SwitchIndex at = network_->to(path.back());
    if (at == network_->from(path[0]) || at == network_->from(path[1])) return false;
    if (at == home) return true;
    const Channel next = tied_[at] != no_channel ? tied_[at] : exit_of(*network_, exits, at);
    if (next == no_channel || turns_.is_refused({path.back(), next})) return false;
    path.push_back(next);
  }
}

bool SafeRouter::try_tie(std::span<const Channel> path) {
  for (std::size_t i = 1; i < path.size(); ++i) {
    const Turn turn{path[i - 1], path[i]};
    // Each turn is held once for all detours, so that its count of users cannot overflow.
    if (std::ranges::find(detour_turns_, turn) != detour_turns_.end()) continue;
    if (!take(turn.in, turn.out)) return false;
    detour_turns_.push_back(turn);
  }
  for (const Channel exit : path) tied_[network_->from(exit)] = exit;
  return true;
}

void SafeRouter::drop_detours() {
  for (const Turn turn : detour_turns_) turns_.release(turn);
  detour_turns_.clear();
  tied_ = escapes_;
}

void SafeRouter::tie_to_escape_path(SwitchIndex stranded, SwitchIndex home) {
  while (stranded != home) {
    if (tree_->depth(stranded) >= tree_->depth(home)) {
      escapes_[stranded] = tree_->up(stranded);
      stranded = network_->to(tree_->up(stranded));
    } else {
      const Channel down = network_->reverse(tree_->up(home));
      home = network_->from(down);
      escapes_[home] = down;
    }
  }
}

}  // namespace weft::general
