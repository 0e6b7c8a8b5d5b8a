// Times the simulator's two traffic models.

#include <benchmark/benchmark.h>

#include "sim/traffic/patterns.hpp"
#include "tests/support/installing.hpp"
#include "tests/support/shapes.hpp"

namespace weft {
namespace {

sim::Fabric routed_fabric(const char* shape) {
  const QosSettings qos{.enabled = true, .common = {.shares = {{{Sl{1}, 70}}}}};
  return testing::Installed(sim::Fabric(testing::blueprint_of(shape)), qos).fabric;
}

/// Random pairs on each of two SLs. `hops` is the links that packets cross in a second.
void packet_model(benchmark::State& state, const char* shape) {
  const sim::Fabric fabric = routed_fabric(shape);
  auto flows = sim::paired_flows(sim::host_ports(fabric), 1);
  for (const sim::Flow& flow : sim::paired_flows(sim::host_ports(fabric), 2, {.sl = Sl{1}}))
    flows.push_back(flow);
  std::uint64_t hops = 0;
  while (state.KeepRunning())
    hops += sim::run_packet_model(fabric, flows, {.time = std::chrono::microseconds(200)}).hops();
  state.counters["hops"] = {static_cast<double>(hops), benchmark::Counter::kIsRate};
}

/// From the devices' tables to the settled rates of a random pairing.
void flow_model(benchmark::State& state, const char* shape) {
  const sim::Fabric fabric = routed_fabric(shape);
  const auto flows = sim::paired_flows(sim::host_ports(fabric), 1);
  while (state.KeepRunning()) benchmark::DoNotOptimize(sim::run_flow_model(fabric, flows));
  state.counters["flows"] = static_cast<double>(flows.size());
}

BENCHMARK_CAPTURE(packet_model, hosts_128, "ft2:16")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(packet_model, hosts_1024, "ft3:16")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(flow_model, hosts_11664, "ft3:36")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace weft
