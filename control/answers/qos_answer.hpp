#pragma once

#include "control/answers/json.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft::control {

/// What each SL gets, and the links that fall short: the first `most_links` of them, and a count.
Json shares_json(const SubnetView& view, std::size_t most_links = SIZE_MAX);

/// The answer to `qos`.
Json report_qos(const SubnetView& view);

}  // namespace weft::control
