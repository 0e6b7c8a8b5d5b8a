#pragma once

#include "core/stages/routing/proof.hpp"

namespace weft {

/// Whether a proof shows that every switch reaches every LID without a credit loop, so that a
/// later proof need only look at what has changed.
bool can_build_on(const Proof& proof, const SwitchGraph& graph);

/// Proves routes by following only those that differ from `before`, whose paths must have the same
/// SLs. The dependencies that routes no longer have stay in the result, unless their link is gone.
/// Nothing if that does not show the routes to be flawless: `prove` then has the last word.
std::optional<Proof> prove_changes(const Routes& before, const Proof& proof, const Routes& routes,
                                   const QosTables& qos);

}  // namespace weft
