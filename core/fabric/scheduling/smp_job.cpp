#include "core/fabric/scheduling/smp_job.hpp"

namespace weft {

std::string SmpResult::describe_failure() const {
  const std::string what =
      fmt::format("{} of {}", smp.method == Method::set ? "Set" : "Get", to_string(smp.attribute));
  if (outcome == SmpOutcome::rejected)
    return fmt::format("{} was refused with status 0x{:04x}", what, status);
  return what + " got no answer";
}

}  // namespace weft
