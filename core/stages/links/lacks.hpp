#pragma once

#include "core/stages/subnet_view.hpp"

namespace weft {

/// What devices lack or have refused while the subnet runs on: a sentence for each kind, with the
/// number of ports, the first of them, and what follows from it. Only `nodes` are looked at.
std::vector<std::string> find_lacks(const SubnetView& view, const QosSettings& qos,
                                    const NodeSelection& nodes = {});

}  // namespace weft
