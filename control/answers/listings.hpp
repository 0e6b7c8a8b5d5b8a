#pragma once

#include "control/answers/fabric_state.hpp"
#include "control/answers/request.hpp"
#include "core/services/multicast/group.hpp"

namespace weft::control {

// The answers to the commands of these names, each as its line.

std::string list_nodes(const FabricState& state, const Request& request);
std::string list_links(const FabricState& state, const Request& request);
std::string show_port(const FabricState& state, const Request& request);
/// These two need a view.
std::string list_partitions(const SubnetView& view, const Request& request);
std::string list_groups(const SubnetView& view, const Groups& groups, const Request& request);

/// The links that are down, out of use, not Active, slow or narrow, as `list_links` shows them.
Json faulty_links(const FabricState& state);

}  // namespace weft::control
