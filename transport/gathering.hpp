#pragma once

#include "transport/mad_port.hpp"

namespace weft {

/// How long a port's thread lets MADs gather after a batch, since waking for each costs more than
/// handling it.
class Gathering {
 public:
  explicit Gathering(std::span<const ReceivedMad> batch);

  /// When to look for more, if the batch was handled between these two times.
  Instant end(Instant began, Instant handled, const AwaitedAnswers& awaited) const;

 private:
  bool is_sa_burst_;
  /// By queue pair: whether the batch has an answer.
  std::array<bool, 2> has_answers_{};
};

}  // namespace weft
