#pragma once

#include "sim/checker.hpp"
#include "sim/linux_host.hpp"
#include "tests/actors/world.hpp"
#include "tests/support/sa_messages.hpp"

namespace weft::testing {

/// An SA client on a simulated host. As Linux does, it caches its GID and the SA's address.
class Host {
 public:
  Host(World& world, NodeIndex node);

  const sim::DevicePort& port() const { return sa_.port(); }
  Lid lid() const { return port().info.lid; }
  Gid gid() const { return sa_.gid(); }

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
  sim::SaClient sa_;
};

/// Empty if every host that is up gets the packets of its groups, and can then resolve a path and
/// join another group. It lets a host's longest back-off pass, if that is needed.
std::string faults_of(World& world, sim::LinuxHosts& hosts);

/// By source port and destination.
using HostSls = std::map<std::pair<PortIndex, Lid>, Sl>;

/// Each host asks the SA for its paths, on its MasterSMSL as Linux does.
HostSls ask_for_paths(World& world);
/// Judges the fabric for hosts that use these SLs.
sim::CheckReport check_with(World& world, const HostSls& sls);

}  // namespace weft::testing
