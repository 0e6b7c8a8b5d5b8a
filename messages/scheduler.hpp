#pragma once

#include "core/fabric/scheduling/mad_job.hpp"
#include "core/fabric/traps/trap_gate.hpp"
#include "messages/keys.hpp"

namespace weft {

struct ReceivedMad;

/// Some results of one job.
struct SmpResults {
  std::uint32_t job = 0;
  std::vector<SmpResult> results;
  /// In place of `results`, for a `MadJob`.
  std::vector<MadResult> mads;
};

/// Any actor that runs jobs.
using SmpClient = caf::typed_actor<Takes<SmpResults>>;

/// Some requests of one job. Each gets one result.
struct SubmitSmps {
  SmpClient client;
  std::uint32_t job = 0;
  Epoch epoch = not_master;
  std::vector<SmpRequest> requests;
  /// In place of `requests`, for a `MadJob`.
  std::vector<MadRequest> mads;
  Priority priority = Priority::normal;
};

/// MADs for the priority queue: sent at once, past every queue and window, and never again.
struct SendMads {
  std::vector<MadPacket> packets;
  /// Zero for replies. For a request, such as a Report, how long the port waits for its response.
  Duration timeout{};
};

/// Requests from the fabric, and responses to requests on the priority queue. The next batch is
/// sent when this one is answered; meanwhile the scheduler holds a bounded number.
struct IncomingMads {
  std::vector<MadPacket> packets;
  /// When the first of them arrived.
  Instant arrival;
  /// How many were dropped since the last batch, because too many waited.
  std::uint64_t dropped = 0;
};

/// Traps that have been repressed and limited per source.
struct Traps {
  std::vector<Trap> traps;
};

using MadListener = caf::typed_actor<Answers<IncomingMads, Done>>;
using TrapListener = caf::typed_actor<Takes<Traps>>;

/// Who gets what arrives unasked.
struct Listeners {
  MadListener sa;
  MadListener sm_info;
  std::vector<TrapListener> traps;
};

/// From now on only Sets of this epoch are sent. Sending it again renews the lease.
struct SetEpoch {
  Epoch epoch = not_master;
  /// No Set, first try or retry, leaves from then on. The actors' clock runs on through a SIGSTOP.
  Instant lease_end = Instant::max();
};

/// From the transport's thread to its scheduler.
struct PortInput {
  std::shared_ptr<std::vector<ReceivedMad>> received;
};

using SchedulerActor =
    caf::typed_actor<Takes<SubmitSmps>, Takes<SendMads>, Takes<Listeners>, Takes<SetEpoch>,
                     Takes<Reconfigure>, Takes<KeysKnown>, Takes<PortInput>,
                     Answers<InspectScheduler, SchedulerState>, Takes<TapMads>, Takes<Tick>>;

}  // namespace weft
