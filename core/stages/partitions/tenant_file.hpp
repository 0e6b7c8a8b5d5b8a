#pragma once

// The text in which run-time partitions are stored as `weft-tenants`, and sent to other members.

#include "core/stages/partitions/tenants.hpp"

namespace weft {

std::string format_tenants(const TenantRecords& records);

/// A partition with a faulty or missing line is left out whole, with an error.
TenantRecords parse_tenants(const SourceText& text, Diagnostics& diagnostics);

/// Whether it is up to 64 letters, digits, `_`, `.` and `-`, and begins with a letter.
bool is_tenant_name(std::string_view name);

}  // namespace weft
