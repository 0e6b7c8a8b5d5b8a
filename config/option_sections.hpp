#pragma once

#include <vector>

#include "config/option_table.hpp"

namespace weft {

/// The rows of the option table that set a member of `options`.
std::vector<OptionSection> honoured_sections(Options& options);

/// The rest of OpenSM's keys and flags, whose values are only kept in `options.other_keys`.
std::vector<OptionSection> unhonoured_sections(Options& options);

}  // namespace weft
