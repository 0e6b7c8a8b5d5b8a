#pragma once

#include <memory>

#include "transport/mad_port.hpp"

namespace weft {

/// Opens a local InfiniBand port through libibumad: the one with this GUID, or for GUID 0 the
/// best that there is. It throws `std::runtime_error` with the cause and what to do about it.
std::unique_ptr<MadPort> open_umad_port(Guid guid);

}  // namespace weft
