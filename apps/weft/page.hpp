#pragma once

#include "apps/weft/command.hpp"
#include "control/answers/json.hpp"

namespace weft::cli {

inline constexpr CommandOption html_option{"html", "FILE",
                                           "Also draw it as one web page; - is standard output."};

/// Writes the page that `--html` asks for, of the answer to `status` or `plan`, and takes the map
/// out of the answer. False if the page has taken standard output.
bool write_page(const Invocation& invocation, std::string_view command, control::Json& answer);

}  // namespace weft::cli
