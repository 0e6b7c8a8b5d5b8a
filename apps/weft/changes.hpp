#pragma once

#include "apps/weft/client.hpp"

namespace weft::cli {

/// How the sweep that followed a change has ended, and what could not be stored.
void show_outcome(const Json& answer, std::ostream& out);

/// Asks the daemon for a change, prints its answer, and gives the exit status for it.
Exit change(const Invocation& invocation, const Json& request, std::string_view doing,
            void (*show)(const Json&, std::ostream&));

}  // namespace weft::cli
