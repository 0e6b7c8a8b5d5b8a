#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/sweep/plan/path_changes.hpp"

namespace weft::control {

/// What makes the paths that a plan loses a problem. They are none if ports leave only the
/// `allowed` partitions, given by name or P_Key, and that explains the loss. It throws `Refused`
/// for a partition that `before` lacks.
std::optional<std::string> why_loss_is_unmeant(std::span<const std::string> allowed,
                                               const SubnetView& before, const SubnetView& after,
                                               const PathChanges& paths);

}  // namespace weft::control
