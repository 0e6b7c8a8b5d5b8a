#pragma once

#include "core/routing/general/balancer.hpp"

namespace weft::general {

/// Routes within one lane's dependency graph, so that no route can close a credit loop.
///
/// It cannot fail. A switch that the search leaves stranded is tied to its escape path along the
/// spanning tree, whose turns the lane holds, and the search runs again around that path.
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

  /// Ties each switch on the tree's path from `stranded` to `home` to that path.
  void tie_to_escape_path(SwitchIndex stranded, SwitchIndex home);

  const Network* network_;
  const SpanningTree* tree_;
  TurnSet turns_;
  /// By switch: the only exit that it may take, or `no_channel`.
  std::vector<Channel> tied_;
};

}  // namespace weft::general
