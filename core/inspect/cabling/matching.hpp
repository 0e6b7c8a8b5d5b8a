#pragma once

#include "core/inspect/cabling/cabling.hpp"

namespace weft {

/// The node that stands for an expected device.
struct DeviceMatch {
  NodeIndex node = no_node;
  /// It has another GUID, or another name where no GUID is expected.
  bool is_replacement = false;
};

/// Finds each device of the cabling: by its GUID, else by its name, else by where it is cabled.
std::vector<DeviceMatch> match_devices(const Cabling& cabling, const Topology& topology);

}  // namespace weft
