#pragma once

#include <optional>
#include <vector>

#include "core/base/time.hpp"
#include "core/fabric/topology/port_id.hpp"
#include "core/fabric/topology/subnet.hpp"

namespace weft {

/// Whether a port has a cable, and a switch at both ends of it.
bool joins_switches(const Topology& topology, PortIndex port);
/// Whether other usable links lead from one end of a link between switches to its other end.
bool has_way_round(const Subnet& subnet, PortIndex link);

/// Keeps links between switches out of use while they flap, or fail to become Active, since each
/// time would cost a reroute. No link is held that a switch has no other way round.
class Quarantine {
 public:
  /// A link is held from this fault on.
  static constexpr unsigned faults_to_hold = 3;
  /// The hold doubles with each further fault.
  static constexpr std::chrono::seconds first_hold{10};
  static constexpr std::chrono::seconds longest_hold{3600};
  /// A link's faults are forgotten when it has had none for this long after its last hold.
  static constexpr std::chrono::seconds memory{60};
  /// A link that cannot be made Active for this long is held at once.
  static constexpr std::chrono::seconds patience{2};

  struct Change {
    PortIndex port;
    /// Zero if the link is released.
    Duration hold;
    unsigned faults;
  };

  /// What is remembered of a link.
  struct Faults {
    unsigned count = 0;
    Instant last;

    bool operator==(const Faults&) const = default;
  };

  struct Hold {
    unsigned faults = 0;
    Instant since;
    Instant until;
  };

  /// Takes note of the usable links that an attempt to activate has left as they were.
  void note_inactive(const Subnet& subnet, Instant now);
  /// Counts a fault for each link that has gone down since the last call, and makes held links
  /// unusable.
  std::vector<Change> apply(Subnet& subnet, Instant now);
  /// When the next hold ends.
  std::optional<Instant> next_release() const;
  /// Nothing unless the port's link is held.
  std::optional<Hold> find(const Topology& topology, PortIndex port) const;
  /// Forgets a link's faults, so that the next `apply` releases it. False if it was not held.
  bool release(const Topology& topology, PortIndex port);

  /// By each link's lower end.
  std::map<PortId, Faults> faults() const;
  /// Starts again from what another run remembered.
  void restore(const std::map<PortId, Faults>& faults);

 private:
  struct Record {
    unsigned faults = 0;
    Instant last_fault;
    bool held = false;

    Instant end() const;
  };

  static PortId name_of(const Topology& topology, PortIndex port);
  void count_losses(const Topology& before, const Topology& after, Instant now);

  std::map<PortId, Record> records_;
  /// Since when each link has resisted activation.
  std::map<PortId, Instant> inactive_;
  std::shared_ptr<const Topology> last_;
};

}  // namespace weft
