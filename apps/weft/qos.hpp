#pragma once

#include "apps/weft/terminal.hpp"

namespace weft::cli {

/// The member `qos` of a plan. It prints nothing if the shares stay as they are.
void show_share_changes(const Json& qos, std::ostream& out);

}  // namespace weft::cli
