#pragma once

#include <map>

#include "core/base/ids.hpp"
#include "core/base/source_text.hpp"

namespace weft::sim {

/// Masks of SLs, by the source's node GUID and the destination LID.
using PathSls = std::map<std::pair<Guid, Lid>, std::uint16_t>;

/// Reads ibdmchk's format: `0xSOURCE_NODE_GUID DLID SL` on each line. It throws
/// `std::invalid_argument` at a line that is anything else.
PathSls parse_path_sls(const SourceText& source);

}  // namespace weft::sim
