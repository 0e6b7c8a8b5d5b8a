#pragma once

#include "messages/event.hpp"

namespace weft::control {

/// An event's position is its sequence number plus this, the microsecond in which the daemon
/// started. So positions rise from one run to the next, and need no disk.
std::uint64_t first_position();

/// An event as the tap sends it, without the line end. `node` is the other end of a MAD.
std::string event_json(const Event& event, const std::optional<Place>& node = std::nullopt);

}  // namespace weft::control
