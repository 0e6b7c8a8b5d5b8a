#pragma once

#include "core/fabric/scheduling/smp_job.hpp"

namespace weft {

/// One whole MAD.
using MadBytes = std::array<std::uint8_t, mad_size>;

/// Queue pair 0 for the two classes of SMPs, and 1 for all others.
constexpr std::uint32_t queue_pair_of(ManagementClass management_class) {
  const bool is_smp = management_class == ManagementClass::lid_routed ||
                      management_class == ManagementClass::directed_route;
  return is_smp ? 0 : 1;
}

enum class Priority : std::uint8_t {
  /// Sweeps, repairs and whatever else programs the fabric.
  normal,
  /// Has a window of its own, and starts only while its queue pair has no normal request.
  polling,
};

/// A request of any class that one MAD answers, and where it goes.
struct MadRequest {
  /// Names the queue that it waits in: its node's GUID.
  Guid node{};
  /// Permissive for a directed route.
  Lid lid = permissive_lid;
  /// These two apply on queue pair 1. The index is into the local port's table.
  Sl sl{};
  std::uint16_t pkey_index = 0;
  /// Where an agent has redirected its class to; both 0 for the class's own queue pair.
  std::uint32_t queue_pair = 0;
  std::uint32_t qkey = 0;
  /// The scheduler fills in the transaction ID, and an SMP's M_Key.
  MadBytes mad{};
  /// The port whose M_Key applies; 0 while that is unknown.
  Guid port_guid{};
  /// Whether it gets `long_transaction_timeout`, and its node to itself.
  bool slow = false;
  /// The job's own; the result carries it back.
  std::uint64_t tag = 0;

  /// The same request as a directed-route MAD.
  static MadRequest of(const SmpRequest& request);
  MadHeader header() const { return decode<MadHeader>(mad); }
};

/// How a request ended.
struct MadResult {
  std::uint64_t tag = 0;
  SmpOutcome outcome = SmpOutcome::ok;
  std::uint16_t status = 0;
  /// The request's header, and all that follows the header in the answer, if one came.
  MadBytes mad{};

  bool ok() const { return outcome == SmpOutcome::ok; }
  /// The same result for a request that was an SMP.
  SmpResult as_smp() const;
};

/// As `SmpJob`, for requests of any class.
class MadJob {
 public:
  virtual ~MadJob() = default;

  /// Appends at most `room` requests.
  virtual void produce(std::vector<MadRequest>& requests, std::size_t room) = 0;
  /// Takes the result of one of them. Each request gets exactly one.
  virtual void absorb(const MadResult& result) = 0;
  virtual Priority priority() const { return Priority::normal; }
};

}  // namespace weft
