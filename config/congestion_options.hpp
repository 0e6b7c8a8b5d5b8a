#pragma once

#include "config/option_table.hpp"

namespace weft {

/// The rows of the option table for `congestion_control` and the `cc_` keys.
OptionSection congestion_section(CongestionSettings& to);

}  // namespace weft
