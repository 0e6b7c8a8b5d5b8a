#pragma once

#include <optional>
#include <vector>

#include "core/base/ids.hpp"

namespace weft {

/// The router port that leads to another subnet. A part that is not given matches any.
struct PrefixRoute {
  std::optional<std::uint64_t> prefix;
  std::optional<Guid> router;

  bool operator==(const PrefixRoute&) const = default;
};

/// The first route that matches, and whose router is there, is taken.
using PrefixRoutes = std::vector<PrefixRoute>;

}  // namespace weft
