#pragma once

#include "sim/traffic/patterns.hpp"
#include "tests/support/installing.hpp"
#include "tests/support/shapes.hpp"

namespace weft::testing {

using Microseconds = std::chrono::microseconds;

/// Gb/s of payload on a link of 100 Gb/s, in packets of 2048 bytes.
inline constexpr double full_rate = 100.0 * 2048 / 2074;

/// A shape whose devices are all alike.
inline sim::Fabric fabric_of(const std::string& shape, const sim::Hardware& hardware = {}) {
  const Blueprint blueprint = blueprint_of(shape);
  return sim::Fabric(blueprint, std::vector(blueprint.nodes.size(), hardware));
}

inline PortIndex host_port(const sim::Fabric& fabric, unsigned number) {
  return fabric.port_named(fmt::format("host-{}", number), 1);
}

/// The switch port that faces a host.
inline PortIndex port_facing(const sim::Fabric& fabric, unsigned number) {
  return fabric.port(host_port(fabric, number)).peer;
}

inline sim::Flow flow_of(const sim::Fabric& fabric, unsigned from, unsigned to, unsigned sl = 0) {
  return {host_port(fabric, from), host_port(fabric, to), static_cast<Sl>(sl)};
}

inline QosSettings shares_of(std::vector<SlPercent> shares,
                             std::optional<SlPercent> low_latency = std::nullopt) {
  return {.enabled = true, .common = {.shares = std::move(shares), .low_latency = low_latency}};
}

inline double total_gigabits(std::span<const sim::FlowResult> flows) {
  double sum = 0;
  for (const sim::FlowResult& flow : flows) sum += flow.gigabits;
  return sum;
}

/// A flow's part of all that arrived, in percent.
inline double percent_of(const sim::TrafficReport& report, std::size_t flow) {
  return 100 * report.flows[flow].gigabits / total_gigabits(report.flows);
}

}  // namespace weft::testing
