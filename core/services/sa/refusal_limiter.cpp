#include "core/services/sa/refusal_limiter.hpp"

namespace weft {

std::optional<std::uint64_t> RefusalLimiter::pass(const SaRefusal& refusal, Instant now) {
  Window& window = refusal.severity >= Severity::warning ? warnings_ : others_;
  if (!window.start || now - *window.start >= period) {
    window.start = now;
    window.told.clear();
  }
  const std::size_t digest = std::hash<std::string>()(refusal.reason) ^ raw(refusal.requester);
  if (window.told.size() < most_per_period && window.told.insert(digest).second)
    return std::exchange(window.left_out, 0);
  ++window.left_out;
  return std::nullopt;
}

}  // namespace weft
