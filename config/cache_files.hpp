#pragma once

#include <string>

#include "core/base/source_text.hpp"
#include "core/fabric/scheduling/key_ring.hpp"
#include "core/fabric/topology/port_id.hpp"
#include "core/stages/addressing/lid_assignment.hpp"

namespace weft {

// The files of the cache folder that Weft shares with OpenSM, in OpenSM's formats. A line that
// makes no sense gets a warning and is skipped, since the fabric itself is the better witness.

LidBook parse_guid2lid(const SourceText& text, Diagnostics& diagnostics);
std::string format_guid2lid(const LidBook& book);

/// No warning shows a line, which may hold a key.
PortKeys parse_guid2mkey(const SourceText& text, Diagnostics& diagnostics);
std::string format_guid2mkey(const PortKeys& keys);

Neighbors parse_neighbors(const SourceText& text, Diagnostics& diagnostics);
std::string format_neighbors(const Neighbors& neighbors);

/// Weft's own file `weft-routing`: the digest of the settings that the installed routes follow.
std::optional<std::uint64_t> parse_routing_digest(const SourceText& text, Diagnostics& diagnostics);
std::string format_routing_digest(std::uint64_t digest);

/// Weft's own file `weft-partitions`: whether partitions are in force.
bool parse_partitions_note(const SourceText& text, Diagnostics& diagnostics);
std::string format_partitions_note(bool are_in_force);

/// Weft's own file `weft-aside`: whether this SM starts as one that has handed over.
bool parse_aside(const SourceText& source, Diagnostics& diagnostics);
std::string format_aside(bool aside);

}  // namespace weft
