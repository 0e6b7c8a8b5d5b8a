#pragma once

#include "core/services/sa/path_resolver.hpp"

namespace weft {

/// Ordered pairs of hosts whose answer to one kind of PathRecord query changes in the same way.
struct PathChange {
  QueryTraits query;
  /// The SL, or nothing where there is no path.
  std::optional<Sl> before;
  std::optional<Sl> after;
  std::uint64_t pairs = 0;
  /// The new decision for one of the pairs.
  PathDecision example;
};

struct PathChanges {
  /// Those of the plain query come first.
  std::vector<PathChange> changes;
  /// False if the fabric or the policy is so large that some pairs stood for others that may
  /// differ.
  bool exact = true;
};

/// The queries that tell two views' policies and partitions apart: one for each rule, and one for
/// each partition but the default one. Empty if both views follow the same files.
std::vector<QueryTraits> telling_queries(const SubnetView& before, const SubnetView& after);

/// Compares the answers to a plain query and to `queries`, between the hosts that both views have.
/// `budget` is about the most pairs that it works out.
PathChanges compare_paths(const PathResolver& before, const PathResolver& after,
                          std::span<const QueryTraits> queries, std::uint64_t budget = 8'000'000);

}  // namespace weft
