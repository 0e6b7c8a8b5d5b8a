#pragma once

#include <functional>

#include "core/services/health/counters.hpp"

namespace weft {

/// Gives the text of `event_db_dump_file` line by line: a heading, and each port's last reading
/// with tabs between its fields.
void dump_counters(const CounterPoll& poll, const std::function<void(std::string_view)>& write);

}  // namespace weft
