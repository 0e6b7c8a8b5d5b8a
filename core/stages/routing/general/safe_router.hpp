#pragma once

#include "core/stages/routing/general/balancer.hpp"

namespace weft::general {

/// Routes within one VL's dependency graph, so that no route can close a credit loop.
///
/// It cannot fail. A switch that the search leaves stranded is tied to a detour, or else to its
/// escape path along the spanning tree, whose turns the VL holds. The search then runs again
/// around the tied paths.
class SafeRouter : public Router, private ExitRule {
 public:
  /// `turns` must hold `tree`.
  SafeRouter(const Network& network, const SpanningTree& tree, TurnSet turns);

  void route(const Target& target, PathSearch& search, Exits exits) override;
  void discard(const Target& target, ConstExits exits) override;
  void begin_round() override { turns_.forget_refusals(); }

 private:
  bool may_take(Channel exit, Channel onward) const override;
  bool take(Channel exit, Channel onward) override;

  /// Ties a stranded switch to a path for which one neighbour changes its exit, if there is one.
  bool tie_to_detour(SwitchIndex stranded, SwitchIndex home, ConstExits exits);
  /// Extends `path` along the present routes. False unless that reaches `home` with no cycle.
  bool extend(std::vector<Channel>& path, SwitchIndex home, ConstExits exits) const;
  bool try_tie(std::span<const Channel> path);
  /// Unties all but the escape paths.
  void drop_detours();
  /// Ties each switch on the tree's path from `stranded` to `home` to that path.
  void tie_to_escape_path(SwitchIndex stranded, SwitchIndex home);

  const Network* network_;
  const SpanningTree* tree_;
  TurnSet turns_;
  /// By switch: the only exit that it may take, or `no_channel`.
  std::vector<Channel> tied_;
  /// The same for escape paths alone.
  std::vector<Channel> escapes_;
  /// What the detours hold.
  std::vector<Turn> detour_turns_;
};

}  // namespace weft::general
