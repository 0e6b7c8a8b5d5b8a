#pragma once

#include "actors/services.hpp"
#include "messages/election.hpp"

namespace weft {

/// Starts the actor that decides whether this SM is master. It calls itself `options.guid` until
/// the first `Elect`, so that must be the GUID of the port that was opened.
ElectionActor spawn_election(const Services& services);

}  // namespace weft
