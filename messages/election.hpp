#pragma once

#include "core/fabric/topology/topology.hpp"
#include "messages/cluster.hpp"
#include "messages/sa.hpp"

namespace weft {

/// This SM's standing. It answers `Elect`, and is sent unasked when it changes between sweeps:
/// `discovering` and a new epoch as master both ask for a sweep of the whole fabric.
struct Role {
  SmState state = SmState::discovering;
  /// `not_master` in every other state. Each spell as master has a higher one than the last.
  Epoch epoch = not_master;
};

/// Decides who is master of a fabric that has just been explored. The scheduler knows the epoch
/// before the answer is sent.
struct Elect {
  Generation generation = 0;
  std::shared_ptr<const Topology> topology;
};

/// The SM's own link is down, so another SM may take over unseen.
struct CutOff {};

using RoleListener = caf::typed_actor<Takes<Role>>;

/// Who is told of changes of role, and of the other subnet managers.
struct Watch {
  RoleListener sweep;
  SaActor sa;
};

/// It hears SMInfo requests, and the responses to its own, as a `MadListener`.
using ElectionActor = SmpClient::extend_with<MadListener, Voucher>::extend<
    Answers<Elect, Role>, Answers<HandOver, HandedOver>, Answers<AskMembers, Members>, Takes<Watch>,
    Takes<CutOff>, Takes<Traps>, Takes<Reconfigure>, Takes<Tick>>;

}  // namespace weft
