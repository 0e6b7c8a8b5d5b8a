#pragma once

// What the commands that change the fabric have in common.

#include "control/answers/plan_answer.hpp"
#include "control/commands.hpp"

namespace weft::control {

/// Its number if it has no name.
std::string user_name(std::uint32_t uid);

/// Tells the log who has asked for what. The subject is safe to print.
void announce(const Call& call, std::string command, std::string subject = {});

/// Waits for a sweep that began after `before`, and adds its outcome to an answer.
Json with_outcome(Json answer, DaemonLink& daemon, const SweepState& before);

/// The daemon's state between two sweeps, when its actors agree with each other.
PlanTerms at_rest(const Dispatcher& dispatcher, bool checks_cabling = true);

}  // namespace weft::control
