#pragma once

#include "tests/actors/world.hpp"
#include "tests/support/sa_messages.hpp"

namespace weft::testing {

/// An SA client on a simulated host. It asks whichever SM its port names.
class Host {
 public:
  Host(World& world, NodeIndex node);

  const sim::DevicePort& port() const { return world_.fabric().port(seat_); }
  Lid lid() const { return port().info.lid; }
  Gid gid() const { return {default_subnet_prefix, raw(port().guid)}; }

  /// Sends a request, whose answer is added to `replies`.
  void post(MadPacket request, Duration timeout = 2s);
  /// Nothing if the SA does not answer in time.
  std::optional<SaReply> ask(MadPacket request, Duration timeout = 50ms);
  /// Whether the SA grants a request.
  bool gets(MadPacket request);

  std::vector<SaReply> replies;
  /// The Reports that have come. None is acknowledged.
  std::vector<SaReply> reports;

 private:
  World& world_;
  PortIndex seat_;
  sim::UmadFile file_;
  unsigned agent_;
  std::uint32_t last_transaction_ = 0;
};

}  // namespace weft::testing
