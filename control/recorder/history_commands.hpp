#pragma once

#include "control/commands.hpp"
#include "control/history/questions.hpp"

namespace weft::control {

/// The line that answers a request from the daemon's history.
std::string ask_history(const Call& call, history::Answerer answer);

template <history::Answerer answer>
Reply of_history(const Call& call) {
  return {ask_history(call, answer)};
}

/// Gives a tap the stored events that follow its position, and adds to the answer whether those
/// are all.
void resume_tap(const Call& call, TapTerms& terms, Json& answer);

}  // namespace weft::control
