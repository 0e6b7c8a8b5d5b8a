#pragma once

#include "core/fabric/mad/smp.hpp"
#include "sim/fabric.hpp"
#include "sim/timeline.hpp"

namespace weft::sim {

/// Sends the traps that devices raise, and repeats each at its port's subnet timeout until it is
/// repressed. A newer trap takes the place of an older one of the same port and number.
class TrapSender {
 public:
  using Send = std::function<void(PortIndex from, MadPacket)>;

  TrapSender(Fabric& fabric, Timeline& timeline, Send send)
      : fabric_(fabric), timeline_(timeline), send_(std::move(send)) {}

  /// Sends what the fabric has raised since the last call.
  void collect();
  /// Takes a TrapRepress that has passed the M_Key check.
  void repress(PortIndex end_port, const SmpPacket& packet);
  std::size_t unrepressed() const { return open_.size(); }

 private:
  using Key = std::pair<PortIndex, TrapNumber>;

  struct OpenTrap {
    Notice notice;
    std::uint64_t transaction_id;
    Timeline::Ticket repeat;
  };

  void transmit(Key key);

  Fabric& fabric_;
  Timeline& timeline_;
  Send send_;
  std::map<Key, OpenTrap> open_;
  std::uint64_t raised_ = 0;
};

}  // namespace weft::sim
