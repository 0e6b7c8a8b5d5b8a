#pragma once

#include <set>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/port_id.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// Who has taken something out of use, when and why. The texts are `printable`.
struct MaintenanceNote {
  /// One word. Empty if unknown.
  std::string owner;
  std::string reason;
  /// Unix time, or 0.
  std::uint64_t since = 0;

  bool operator==(const MaintenanceNote&) const = default;
};

/// What the operator has taken out of use: links and switches, which stay up, and disabled ports.
struct Drains {
  struct DisabledPort {
    /// The far end that it had; all zero if it had none.
    PortId peer;
    MaintenanceNote note;

    bool operator==(const DisabledPort&) const = default;
  };

  /// The two ends that each link had when it was drained. Whatever is cabled to either is drained.
  std::map<PortId, PortId> links;
  /// By node GUID.
  std::set<Guid> switches;
  /// By a key of `links`, or by a GUID of `switches` and port 0.
  std::map<PortId, MaintenanceNote> notes;
  /// Switch ports. A link between switches is drained until its port has been disabled.
  std::map<PortId, DisabledPort> disabled;

  /// Whether a port's link is drained, by itself or with a switch.
  bool covers(const Topology& topology, PortIndex port) const;
  /// Whether a port is an end of a link that is drained by itself or disabled, up or not.
  bool names(PortId end) const;
  /// Whether a port is disabled, or was cabled to one that is.
  bool disables(PortId end) const;
  /// Makes drained links unusable, except where there is no way round. So a drained switch keeps
  /// one link, which carries only its own traffic, and can be managed in-band.
  void apply(Subnet& subnet) const;
  /// Forgets the links that have this end. False if there was none.
  bool restore(PortId end);

  bool operator==(const Drains&) const = default;
};

/// Weft's own file `weft-drains`. A line that makes no sense gets a warning and is skipped.
/// Notes are comments there, which the first release passes over.
Drains parse_drains(const SourceText& text, Diagnostics& diagnostics);
std::string format_drains(const Drains& drains);

}  // namespace weft
