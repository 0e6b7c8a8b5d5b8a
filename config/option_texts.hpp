#pragma once

#include <string>

#include "config/options.hpp"

namespace weft {

/// What `weftd --help` prints.
std::string help_text();

/// What `weftd --version` prints.
std::string version_text();

/// What `--create-config` writes: an `opensm.conf` that gives these options, to Weft or OpenSM.
/// It holds the M_Key and the other secrets, so only its owner should be able to read it.
std::string config_text(Options options);

/// The content of `docs/compatibility.md`.
std::string compatibility_page();

}  // namespace weft
