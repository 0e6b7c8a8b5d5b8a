#pragma once

// The facts that the history keeps of a daemon, and their changes in words.

#include "config/configuration.hpp"
#include "control/history/fact_table.hpp"
#include "control/history/sites.hpp"
#include "core/stages/links/drains.hpp"

namespace weft::history {

/// A node, its LIDs, and the links of which it has the lower end.
Facts facts_of(const Subnet& subnet, NodeIndex node);
/// A number that changes whenever those do, and is much quicker to get.
std::size_t digest_of(const Subnet& subnet, NodeIndex node);

Facts facts_of(const Drains& drains);

/// The options that differ from their defaults, and the files that are in use. It reads some of
/// those. A secret has the value `hidden_secret`, and its own goes into `secrets`.
Facts facts_of(const Configuration& configuration, Facts& secrets);
inline constexpr std::string_view hidden_secret = "(secret)";

/// Whether an operator would not want to be told. A LID comes and goes with its node.
bool is_incidental(const Change& change);
/// As the answer to `diff` has it.
Json change_json(Database& database, const Change& change);

}  // namespace weft::history
