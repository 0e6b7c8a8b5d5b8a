#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/json.hpp"

namespace weft::control {

/// Why a link that was there has gone: `down`; `silent` if it is up and its far end does not
/// answer; `disabled`; or `drained` if it or its switch is. Empty if it has not gone.
std::string_view lost_link_state(const FabricState& state, const DownLink& link);

/// The end of a lost link at a switch that has gone, or at any node that does not answer; or null.
const DownLink::End* lost_link_cause(const FabricState& state, const DownLink& link);

/// A switch that has gone, or a node that does not answer.
struct LostNode {
  DownLink::End node;
  /// As for its links: `down`, `silent` or `drained`.
  std::string_view state;
  std::vector<const DownLink*> links;
  std::chrono::system_clock::time_point since;
};

/// In the natural order of their names. They point into the state.
std::vector<LostNode> find_lost_nodes(const FabricState& state);

/// Whether a cable is in the wrong place. A site that expects no cabling may move its hosts.
bool is_miscabling(const Finding& finding, CablingBasis basis);

/// Why the fabric works less well than it should, a line for each kind of fault. Maintenance is no
/// fault, nor is a host that is switched off.
std::vector<std::string> find_degradations(const FabricState& state);

/// Adds the degradations, the lost nodes and the cabling to a status that has its `faults`.
void add_health(Json& status, const FabricState& state);

}  // namespace weft::control
