#pragma once

#include "core/stages/routing/jobs/job_flows.hpp"
#include "core/stages/routing/proof.hpp"

namespace weft {

/// Proves the paths of jobs, by adding their turns to the dependencies of the plain routes.
///
/// A path runs all the way to its destination. So a packet follows the plain routes until it meets
/// a path to its LID, and that path from there on. The only new turns are those onto a path and
/// along it, and each path can be proven, or dropped, without regard to the others.
class TurnGuard {
 public:
  /// The routes outlive it.
  TurnGuard(const Routes& plain, const Proof& proof);

  /// Adds the turns of a path to a LID. If one would close a credit loop, it returns the link that
  /// this turn leads to. With `known_entries`, only turns that some route takes lead onto the path.
  std::optional<std::uint32_t> refusal_of(const LinkPath& path, Lid lid,
                                          bool known_entries = false);

  const DependencyGraph& dependencies() const { return dependencies_; }
  DependencyGraph take_dependencies() && { return std::move(dependencies_); }

 private:
  const Routes& plain_;
  DependencyGraph dependencies_;
};

}  // namespace weft
