#pragma once

#include <optional>
#include <string_view>

#include "control/answers/request.hpp"
#include "core/inspect/history/periods.hpp"

namespace weft::history {

/// The present, by the system's clock.
Moment present();

/// A length of time, such as `90s`, `15 min` or `1d12h`.
std::optional<std::chrono::seconds> parse_span(std::string_view text);

/// A length of time ago; `now`; a time of day, which is the last such; or a date, `today` or
/// `yesterday`, with or without one. It is local time unless a zone follows. It throws `Refused`.
Moment parse_time(std::string_view text, Moment now);

/// From `since` to `until` of a request. Without the first it is `usual` long.
TimeRange range_of(const control::Request& request, std::chrono::seconds usual, Moment now);

}  // namespace weft::history
