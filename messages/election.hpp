#pragma once

#include "core/fabric/topology/topology.hpp"
#include "messages/announcement.hpp"
#include "messages/scheduler.hpp"

namespace weft {

/// Decides who is master of a fabric that has just been explored. The verdict is announced.
struct Elect {
  Generation generation = 0;
  std::shared_ptr<const Topology> topology;
};

/// The SM's own link is down, so another SM may take over unseen.
struct CutOff {};

/// Who gets the announcements, in this order, beginning with the one in force.
struct Watch {
  std::vector<AnnouncementListener> subscribers;
};

/// It hears SMInfo requests, and the responses to its own, as a `MadListener`.
using ElectionActor = SmpClient::extend_with<MadListener, Voucher>::extend<
    Takes<Elect>, Answers<PublishView, Done>, Answers<HandOver, HandedOver>,
    Answers<AskMembers, Members>, Takes<Watch>, Takes<CutOff>, Takes<Traps>, Takes<Reconfigure>,
    Takes<KeysKnown>, Takes<Tick>>;

}  // namespace weft
