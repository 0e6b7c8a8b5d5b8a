#pragma once

#include <unordered_set>

#include "core/services/sa/administrator.hpp"

namespace weft {

/// Keeps refusals from flooding the log: clients ask again and again.
class RefusalLimiter {
 public:
  static constexpr std::chrono::seconds period{60};
  /// For warnings, and for all others.
  static constexpr std::size_t most_per_period = 200;

  /// Nothing if the refusal has been told in this period, or too many have. Otherwise how many
  /// were left out since the last one that passed.
  std::optional<std::uint64_t> pass(const SaRefusal& refusal, Instant now);

 private:
  struct Window {
    std::optional<Instant> start;
    std::unordered_set<std::size_t> told;
    std::uint64_t left_out = 0;
  };

  Window warnings_;
  Window others_;
};

}  // namespace weft
