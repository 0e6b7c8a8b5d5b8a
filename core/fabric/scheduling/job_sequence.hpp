#pragma once

#include <functional>
#include <memory>

#include "core/fabric/scheduling/node_job.hpp"

namespace weft {

/// A job made of passes, each of which starts when the one before it is over.
class JobSequence : public SmpJob {
 public:
  void produce(std::vector<SmpRequest>& requests, std::size_t room) final;
  void absorb(const SmpResult& result) final;

  /// The SMPs of all finished passes, and the failures that `next_pass` has kept.
  const JobReport& report() const { return report_; }

 protected:
  /// The next pass, or null at the end. It gets the failures of the last one, and keeps with
  /// `fail` those that no later pass makes up for.
  virtual std::unique_ptr<NodeJob> next_pass(std::span<const SmpFailure> failures) = 0;
  void fail(const SmpFailure& failure) { report_.failures.push_back(failure); }

 private:
  std::unique_ptr<NodeJob> pass_;
  std::size_t outstanding_ = 0;
  JobReport report_;
  bool begun_ = false;
};

}  // namespace weft
