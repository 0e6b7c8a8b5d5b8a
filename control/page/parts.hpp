#pragma once

#include <string_view>

namespace weft::control {

// The files of the folder `web`, which the build embeds.

std::string_view live_page_style();
std::string_view live_page_script();
/// The plotting library is the system's own, and is read from here.
const char* dygraphs_path();

}  // namespace weft::control
