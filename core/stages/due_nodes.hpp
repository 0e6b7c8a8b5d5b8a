#pragma once

#include "core/fabric/topology/difference.hpp"
#include "core/stages/subnet_view.hpp"

namespace weft {

// Each gives the nodes at which a stage can have anything to send, if devices hold all of the view
// `settled`, which was made under the same settings. If that is null, it gives all nodes.

NodeSelection nodes_to_address(const SubnetView* settled, const Subnet& subnet);
NodeSelection nodes_for_qos(const SubnetView* settled, const SubnetView& view);
NodeSelection nodes_to_activate(const SubnetView* settled, const SubnetView& view, Sl sm_sl);

/// The nodes at which `find_lacks` can find what it did not find in `settled`.
NodeSelection nodes_that_may_lack(const SubnetView& settled, const SubnetView& view);

}  // namespace weft
