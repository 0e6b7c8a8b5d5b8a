#pragma once

#include <chrono>

#include "core/base/diagnostics.hpp"
#include "core/cluster/replication/settings.hpp"

namespace weft {

/// When the first certificate in a file expires. Nothing if the file has none.
std::optional<std::chrono::sys_seconds> certificate_expiry(const std::string& path);

/// Reports an error if members would refuse this one's files, and a warning for a certificate that
/// expires within 30 days. It opens no socket.
void check_certificates(const ClusterSettings& settings, Diagnostics& diagnostics);

}  // namespace weft
