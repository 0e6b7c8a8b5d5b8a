#include "core/fabric/scheduling/job_sequence.hpp"

namespace weft {

void JobSequence::produce(std::vector<SmpRequest>& requests, std::size_t room) {
  if (!std::exchange(begun_, true)) pass_ = next_pass({});
  while (pass_) {
    const std::size_t before = requests.size();
    pass_->produce(requests, room);
    outstanding_ += requests.size() - before;
    if (outstanding_ > 0) return;
    const std::unique_ptr<NodeJob> ended = std::move(pass_);
    report_.gets += ended->report().gets;
    report_.sets += ended->report().sets;
    pass_ = next_pass(ended->report().failures);
  }
}

void JobSequence::absorb(const SmpResult& result) {
  --outstanding_;
  pass_->absorb(result);
}

}  // namespace weft
