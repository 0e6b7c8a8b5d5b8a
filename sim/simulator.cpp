#include "sim/simulator.hpp"

#include "core/base/source_text.hpp"
#include "sim/performance_agent.hpp"

namespace weft::sim {

Simulator::Simulator(Fabric fabric, TimeModel time, std::uint64_t seed)
    : fabric_(std::move(fabric)),
      network_(fabric_, timeline_, time, seed,
               [this](PortIndex port, MadPacket mad) { driver_.deliver(port, std::move(mad)); }),
      driver_(fabric_, timeline_, network_) {}

void Simulator::apply(std::string_view command) {
  const auto words = weft::split(command);
  apply(parse_fault(fabric_, std::vector<std::string>(words.begin(), words.end())));
}

void Simulator::apply(const Fault& fault) {
  const PortIndex port = fault.ports.empty() ? no_port : fault.ports.front();
  const NodeIndex node = fault.nodes.empty() ? no_node : fault.nodes.front();
  WireFaults& wire = network_.wire_faults();
  switch (fault.kind) {
    case FaultKind::pull: fabric_.pull(port); break;
    case FaultKind::plug: fabric_.plug(port); break;
    case FaultKind::cable: fabric_.connect(port, fault.ports[1]); break;
    case FaultKind::flap:
      spread(2 * fault.count, fault.time, [this, port](unsigned step) {
        step % 2 == 0 ? fabric_.pull(port) : fabric_.plug(port);
      });
      break;
    case FaultKind::degrade: fabric_.degrade(port, fault.lanes, fault.speed); break;
    case FaultKind::garble: garble(port, fault.fraction); break;
    case FaultKind::kill: fabric_.power_off(node); break;
    case FaultKind::revive: revive(node); break;
    case FaultKind::reboot:
      fabric_.power_off(node);
      revive(node);
      break;
    case FaultKind::silence: fabric_.device(node).silent = true; break;
    case FaultKind::slow: network_.set_service_time(node, fault.time); break;
    case FaultKind::stall: fabric_.device(node).stalled = true; break;
    case FaultKind::increment: fabric_.port(port).counters.add(fault.counter, fault.amount); break;
    case FaultKind::late:
      fabric_.device(node).quirks.answer_delay =
          std::chrono::duration_cast<std::chrono::milliseconds>(fault.time);
      break;
    case FaultKind::refuse: fabric_.device(node).quirks.refuse(fault.refused); break;
    case FaultKind::echo: fabric_.device(node).quirks.echoes_old_state = true; break;
    case FaultKind::storm:
      spread(fault.count, fault.time,
             [this, port, number = fault.trap](unsigned) { raise_storm_trap(port, number); });
      break;
    case FaultKind::clone: fabric_.copy_guids(node, fault.nodes[1]); break;
    case FaultKind::describe: fabric_.describe(node, fault.text); break;
    case FaultKind::split: split(fault.nodes); break;
    case FaultKind::lose: wire.lose = fault.fraction; break;
    case FaultKind::duplicate: wire.duplicate = fault.fraction; break;
    case FaultKind::reorder: wire.reorder = fault.fraction; break;
    case FaultKind::delay:
      wire.delay = fault.fraction;
      wire.delay_time = fault.time;
      break;
    case FaultKind::heal: heal(); break;
  }
  network_.send_traps();
}

void Simulator::sustain(TrafficReport report, Duration length, Duration time) {
  const std::int64_t times = std::max<std::int64_t>(std::chrono::milliseconds(50) / length, 1);
  const std::int64_t steps = std::max<std::int64_t>(time / (times * length), 1);
  spread(steps, steps * times * length,
         [this, times, load = std::make_shared<TrafficReport>(std::move(report))](unsigned) {
           count_traffic(fabric_, *load, times);
         });
}

void Simulator::spread(unsigned count, Duration time, std::function<void(unsigned)> step,
                       unsigned next) {
  if (next == count) return;
  step(next);
  network_.send_traps();
  timeline_.after(time / count, [=, this, begun = healings_, step = std::move(step)] {
    if (healings_ == begun) spread(count, time, step, next + 1);
  });
}

void Simulator::raise_storm_trap(PortIndex port, TrapNumber number) {
  const PortInfo& speaker = fabric_.port(fabric_.end_port_of(port)).info;
  if (number == TrapNumber::link_state_change) {
    fabric_.raise(port, number, LinkStateChangeDetails{speaker.lid});
  } else if (number == TrapNumber::local_change) {
    fabric_.raise(
        port, number,
        LocalChangeDetails{.lid = speaker.lid, .capability_mask = speaker.capability_mask});
  } else {
    fabric_.raise(port, number, PortErrorDetails{{}, speaker.lid, fabric_.port(port).number});
  }
}

void Simulator::split(std::span<const NodeIndex> nodes) {
  std::vector<bool> cut_off(fabric_.devices().size());
  for (const NodeIndex node : nodes) cut_off[node] = true;
  const auto far_side = [&](PortIndex port) -> bool {
    return cut_off[fabric_.port(fabric_.port(port).peer).node];
  };
  for (const PortIndex port : fabric_.port_indices()) {
    const PortIndex peer = fabric_.port(port).peer;
    if (peer == no_port || !cut_off[fabric_.port(port).node] || far_side(port)) continue;
    // A host stays with its switch: it forwards nothing, so it cannot join the two sides.
    if (!fabric_.device_of(port).is_switch() || fabric_.device_of(peer).is_switch())
      fabric_.pull(port);
  }
}

void Simulator::garble(PortIndex port, double bit_error_rate) {
  for (const PortIndex end : {port, fabric_.port(port).peer}) {
    count_symbol_errors(fabric_, end, timeline_.now());
    fabric_.port(end).cable.bit_error_rate = bit_error_rate;
  }
}

void Simulator::revive(NodeIndex node) {
  fabric_.device(node).silent = fabric_.device(node).stalled = false;
  fabric_.device(node).quirks = fabric_.device(node).hardware.quirks;
  network_.set_service_time(node, std::nullopt);
  if (!fabric_.device(node).powered) fabric_.power_on(node);
}

void Simulator::heal() {
  ++healings_;
  network_.wire_faults() = {};
  fabric_.restore_guids();
  for (const NodeIndex node : fabric_.node_indices()) revive(node);
  for (const PortIndex port : fabric_.port_indices()) {
    const CableFaults& cable = fabric_.port(port).cable;
    if (cable.bit_error_rate > 0) garble(port, 0);
    if (cable.speed) fabric_.degrade(port, CableFaults{}.lanes, std::nullopt);
    if (fabric_.port(port).pulled) fabric_.plug(port);
  }
}

}  // namespace weft::sim
