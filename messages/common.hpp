#pragma once

#include <memory>

#include "core/fabric/scheduling/epoch.hpp"
#include "messages/type_ids.hpp"

namespace weft {

struct Configuration;
struct TakeoverState;

/// An answer that says only that the request has been dealt with.
struct Done {};

/// An actor's timer. `which` is the actor's own.
struct Tick {
  std::uint64_t which = 0;
};

/// A reload has been accepted.
struct Reconfigure {
  std::shared_ptr<const Configuration> configuration;
};

/// What all work of one sweep carries. Acknowledgements from another epoch count as unknown.
struct SweepContext {
  Generation generation = 0;
  Epoch epoch = not_master;
  std::shared_ptr<const Configuration> configuration;
  /// What the last master left to this member of a cluster. Null once that has been taken up.
  std::shared_ptr<const TakeoverState> takeover;
};

}  // namespace weft
