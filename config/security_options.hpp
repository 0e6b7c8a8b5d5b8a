#pragma once

#include "config/option_table.hpp"

namespace weft {

/// The rows that say what the SA serves to whom.
OptionSection trust_section(SaSettings& to);

/// `allowed_sm_guids`: port GUIDs with commas between, 0 for none, or `(null)` for any.
Value guid_list(std::optional<std::vector<Guid>>& member);

/// Warns of options that do not give the protection, or the virtual ports, that they seem to.
void warn_of_security_options(const Options& options, const SourceLocation& where,
                              Diagnostics& diagnostics);

/// What the lack of virtual ports means, for the operator.
inline constexpr std::string_view about_virtual_ports =
    "Weft has no virtual ports, so SR-IOV functions on ConnectX-4 and later stay down, and "
    "partitions and the API serve physical ports only";

}  // namespace weft
