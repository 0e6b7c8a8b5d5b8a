#pragma once

#include "core/inspect/cabling/cabling.hpp"

namespace weft {

/// Whether the text has the header row of an NDT file near its beginning.
bool is_ndt(const SourceText& source);

/// Reads UFM's NDT file: a table with the columns StartDevice, StartPort, EndDevice and EndPort
/// among any others, and a row for each cable. It knows devices by name, and no speeds.
std::optional<Cabling> parse_ndt(const SourceText& source, Diagnostics& diagnostics);

}  // namespace weft
