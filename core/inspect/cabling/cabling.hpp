#pragma once

#include "core/base/source_text.hpp"
#include "core/fabric/topology/blueprint.hpp"

namespace weft {

/// The cables that a fabric is expected to have. Aggregation nodes are no part of it.
struct Cabling {
  struct Device {
    /// Anyone's bytes.
    std::string name;
    bool is_switch = false;
    /// 0 if it is known only by its name.
    Guid guid{};
    /// Of a host's cabled ports, as far as they are known.
    std::vector<Guid> port_guids;

    bool operator==(const Device&) const = default;
  };

  struct End {
    std::uint32_t device = 0;
    /// 0 for whichever port a host has cabled.
    PortNumber port = 0;

    auto operator<=>(const End&) const = default;
  };

  struct Cable {
    std::array<End, 2> ends;
    std::optional<LinkSpeed> speed;

    bool operator==(const Cable&) const = default;
  };

  std::vector<Device> devices;
  std::vector<Cable> cables;
  /// Ports whose far end could not be understood. Whatever is cabled to them is right.
  std::vector<End> unjudged;

  static Cabling of(const Blueprint& blueprint);
  static Cabling of(const Topology& topology) { return of(to_blueprint(topology)); }
  bool operator==(const Cabling&) const = default;
};

/// Reads a capture that `parse_topology` knows, UFM's NDT file, or Weft's own `weft-cabling`.
std::optional<Cabling> parse_cabling(const SourceText& source, Diagnostics& diagnostics);

/// The text of `weft-cabling`.
std::string format_cabling(const Cabling& cabling);

}  // namespace weft
