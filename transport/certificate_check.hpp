#pragma once

#include "core/base/diagnostics.hpp"
#include "core/cluster/replication/settings.hpp"

namespace weft {

/// Reports an error if members would refuse this one's files, and a warning for a certificate that
/// expires within 30 days. It opens no socket.
void check_certificates(const ClusterSettings& settings, Diagnostics& diagnostics);

}  // namespace weft
