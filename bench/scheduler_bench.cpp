// The scheduler's cost for each SMP, and what its order is worth when agents are slow.

#include <benchmark/benchmark.h>

#include "core/fabric/scheduling/scheduler.hpp"
#include "core/stages/qos/qos_writer.hpp"
#include "sim/simulator.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/shapes.hpp"
#include "tests/support/views.hpp"

namespace weft {
namespace {

/// From submission to completion, with the requests spread over so many nodes.
void cost_of_an_smp(benchmark::State& state) {
  Scheduler scheduler;
  std::uint64_t count = 0;
  for ([[maybe_unused]] const auto step : state) {
    for (int index = 0; index < 2048; ++index)
      scheduler.submit(0, not_master,
                       MadRequest::of({.node = Guid{++count % state.range(0)},
                                       .smp = Smp::get(SmpAttribute::port_info)}));
    while (auto next = scheduler.next({})) {
      auto answer = decode<SmpPacket>(next->mad);
      answer.header.method = Method::get_response;
      scheduler.on_response(bytes_of(answer), {});
    }
    scheduler.completions().clear();
  }
  state.SetItemsProcessed(count);
}
BENCHMARK(cost_of_an_smp)->ArgName("nodes")->Arg(16)->Arg(16384);

/// All of a fabric's QoS Sets, in the order in which the daemon makes them.
std::vector<SmpRequest> qos_sets(const sim::Fabric& fabric) {
  const SubnetView view = testing::make_view(testing::survey(fabric));
  ShadowTable shadow;
  QosWriter writer(*view.subnet, view.qos, {.enabled = true}, 1, shadow);
  sim::Fabric scratch = fabric;
  return testing::run_job(writer, scratch).requests;
}

/// Sets up QoS on 648 hosts in the simulator's virtual time, with a window of 64. Switch by switch,
/// all Sets share one queue, and no agent's queue is let overflow: that order at its best.
void qos_with_slow_agents(benchmark::State& state) {
  const bool interleaved = state.range(0) != 0;
  sim::TimeModel time = sim::TimeModel::assumed();
  if (!interleaved) time.agent_queue = 64;
  for ([[maybe_unused]] const auto step : state) {
    sim::Simulator simulator(sim::Fabric(testing::blueprint_of("ft2:36")), time);
    std::vector<SmpRequest> requests = qos_sets(simulator.fabric());
    Scheduler scheduler;
    scheduler.set_epoch(1);
    scheduler.configure({.max_wire_smps = 64, .max_wire_smps_per_node = interleaved ? 4U : 64U});
    if (!interleaved) {
      std::ranges::stable_sort(requests, {}, &SmpRequest::node);
      for (SmpRequest& request : requests) request.node = {};
    }
    for (const SmpRequest& request : requests) scheduler.submit(0, 1, MadRequest::of(request));

    sim::Timeline& timeline = simulator.timeline();
    sim::UmadFile port(simulator.driver(), simulator.fabric().seat(),
                       [&](const sim::Reception& got) {
                         scheduler.on_response(got.packet.bytes, timeline.now());
                       });
    const unsigned agent = port.register_agent({ManagementClass::directed_route});
    const Instant began = timeline.now();
    while (scheduler.completions().size() < requests.size()) {
      while (const auto next = scheduler.next(timeline.now())) {
        port.send(agent, {next->to, {next->mad.begin(), next->mad.end()}}, next->timeout);
      }
      timeline.advance_to(timeline.next().value());
    }
    state.counters["virtual_seconds"] =
        std::chrono::duration<double>(timeline.now() - began).count();
    state.counters["overflowed"] = simulator.network().counters().overflowed;
  }
}
BENCHMARK(qos_with_slow_agents)->ArgName("interleaved")->Arg(0)->Arg(1)->Iterations(1);

}  // namespace
}  // namespace weft
