#pragma once

// `weft partition`, and what it has in common with the API.

#include "control/commands.hpp"

namespace weft::control {

inline constexpr std::array<std::string_view, 12> partition_fields{
    "action", "partition", "ports", "pkey", "limited", "index0",
    "ipoib",  "mtu",       "rate",  "sl",   "dry_run", "owner"};

Json edit_partition(const Call& call);

/// What an edit that was not refused has done, and what is left.
Json edit_json(const TenantsEdited& result);

/// The rate of exactly this many Gb/s.
std::optional<Rate> rate_of_gigabits(double gigabits);
/// Completes "must be ...".
std::string known_rates();

}  // namespace weft::control
