#pragma once

#include "core/fabric/mad/performance.hpp"
#include "messages/events/health.hpp"
#include "sim/traffic/patterns.hpp"
#include "tests/actors/operator.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {

/// Stands between a daemon and its port, and sees its performance MADs.
struct PerformanceWire {
  std::vector<Instant> gets;
  std::vector<BasicCounters> sets;
  /// The agent at this LID redirects to `queue_pair`, and so many requests have gone there.
  Lid redirecting = no_lid;
  static constexpr std::uint32_t queue_pair = 7, qkey = 0x1234;
  unsigned redirected = 0;
  /// The LID that it names, if that is not its own.
  std::optional<Lid> redirect_lid;
  /// Nothing reaches the agent at this LID.
  Lid deaf = no_lid;
};

/// A fabric whose master polls every 5 s, and counts evidence for a minute.
class MonitoredSite {
 public:
  explicit MonitoredSite(const std::string& options = {}, const std::string& shape = "ft2:8",
                         const sim::Hardware& hardware = {}, std::uint64_t seed = 1);

  /// Starts a daemon on a host, in a cluster if it has a `member` name.
  TestDaemon& start(const std::string& options, NodeIndex host = 0, std::string member = {});

  Json ask(std::string_view command, Json fields = Json::object()) {
    return Operator(world, *daemon).ask(command, std::move(fields));
  }
  Json findings() { return ask("health").at("findings"); }
  /// Each finding as its kind and its first end, such as `bit_errors leaf-0/5`.
  std::vector<std::string> summary();
  HealthState state() { return Operator(world, *daemon).dispatcher().daemon().health({}); }
  /// What a poll made at once shows of a port.
  PortSample poll(std::string_view node, PortNumber number);

  void after(std::string_view fault, Duration time = 11s) {
    world.apply(fault);
    world.run_for(time);
  }
  PortIndex port(std::string_view node, PortNumber number = 1) {
    return world.fabric().port_named(node, number);
  }
  /// Has these flows go on for a time, which is yet to pass.
  void carry(std::span<const sim::Flow> flows, Duration time);

  TemporaryFolder cache;
  PerformanceWire wire;
  World world;
  TestDaemon* daemon = nullptr;
};

}  // namespace weft::testing
