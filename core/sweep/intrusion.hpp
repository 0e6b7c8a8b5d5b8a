#pragma once

#include "core/base/time.hpp"
#include "core/fabric/topology/topology.hpp"

namespace weft {

/// An Active end port that named this SM in `before` and names another in `after`, or `no_port`.
PortIndex find_taken_port(const Topology& before, const Topology& after);

/// When to look whether an SM that has appeared has written. One that does takes the traps with it,
/// so nothing else would tell. The looks come ever more seldom, and end after about a minute.
class IntrusionWatch {
 public:
  /// Starts afresh, and returns the wait before the first look.
  Duration start() { return wait_ = shortest; }
  /// The same, for an SM that has been found to write.
  Duration confirm() {
    confirmed_ = true;
    return start();
  }
  /// A look is made now. It returns the wait before the next, if there is to be one.
  std::optional<Duration> look();
  /// Whether the other SM may be writing tables still, so that each look must read them back.
  bool is_confirmed() const { return confirmed_; }

 private:
  static constexpr std::chrono::milliseconds shortest{250};
  static constexpr std::chrono::seconds longest{32};

  Duration wait_ = longest;
  bool confirmed_ = false;
};

}  // namespace weft
