#pragma once

#include <map>

#include "core/base/ids.hpp"
#include "core/base/source_text.hpp"

namespace weft {

/// A backbone of multicast trees by the GUIDs of its switches, so that it outlasts its routes and
/// its master.
struct StoredBackbone {
  Guid root{};
  /// For each other switch, its port towards the root.
  std::map<Guid, PortNumber> up;

  bool operator==(const StoredBackbone&) const = default;
};

/// By SL and number.
using StoredBackbones = std::map<std::pair<Sl, unsigned>, StoredBackbone>;

/// Reads the file `weft-multicast-trees`. With any fault it warns, and gives no backbone.
StoredBackbones parse_backbones(const SourceText& text, Diagnostics& diagnostics);
std::string format_backbones(const StoredBackbones& backbones);

}  // namespace weft
