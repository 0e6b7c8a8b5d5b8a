#pragma once

#include <string_view>

namespace weft::cli {

// The files of the page, which the build embeds.

std::string_view page_style();
std::string_view page_script();

}  // namespace weft::cli
