#pragma once

#include <vector>

#include "core/fabric/mad/smp.hpp"

namespace weft {

/// An SMP to be sent, and to where.
struct SmpRequest {
  /// Names the queue that it waits in: its node's GUID, or the last known node's on the way.
  Guid node{};
  DirectedRoute route;
  Smp smp;
  /// The port whose M_Key applies; 0 while that is unknown.
  Guid port_guid{};
  /// Whether it gets `long_transaction_timeout`.
  bool slow = false;
  /// The job's own; the result carries it back.
  std::uint64_t tag = 0;
};

enum class SmpOutcome : std::uint8_t {
  /// The agent answered with status 0.
  ok,
  /// The agent answered with an error status.
  rejected,
  /// No answer came after every retry. A Set may or may not have been applied.
  timed_out,
  /// It was never sent: its node had stopped answering, or the SM is no longer master.
  dropped,
};

/// How a request ended. `smp` has its method, attribute and modifier, and the answer's data.
struct SmpResult {
  std::uint64_t tag = 0;
  SmpOutcome outcome = SmpOutcome::ok;
  std::uint16_t status = 0;
  Smp smp;

  bool ok() const { return outcome == SmpOutcome::ok; }
  template <WireStruct T>
  T as() const {
    return decode<T>(smp.data);
  }
  /// `Set of PortInfo was refused with status 0x001c`.
  std::string describe_failure() const;
};

/// A stage's conversation with the fabric, with no notion of time or transport. Requests are made
/// lazily. The job is over when it produces nothing while no request is outstanding.
class SmpJob {
 public:
  virtual ~SmpJob() = default;

  /// Appends at most `room` requests.
  virtual void produce(std::vector<SmpRequest>& requests, std::size_t room) = 0;
  /// Takes the result of one of them. Each request gets exactly one.
  virtual void absorb(const SmpResult& result) = 0;
};

}  // namespace weft
