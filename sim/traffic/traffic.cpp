#include "sim/traffic/traffic.hpp"

namespace weft::sim {
namespace {

/// PortXmitWait counts in ticks, whose length is up to the device.
constexpr Duration wait_tick{4};

void count_drops(DevicePort& port, DropCause cause, std::uint64_t packets) {
  const auto add = [&](std::initializer_list<Counter> counters) {
    for (const Counter counter : counters) port.counters.add(counter, packets);
  };
  using enum Counter;
  switch (cause) {
    case DropCause::no_route: return add({relay_errors, dlid_mapping_errors});
    case DropCause::forwarding_loop: return add({relay_errors, looping_errors});
    case DropCause::no_vl: return add({relay_errors, vl_mapping_errors});
    case DropCause::link_not_active: return add({discards, inactive_discards});
    case DropCause::too_long: return add({discards, mtu_discards});
    case DropCause::switch_lifetime: return add({discards, switch_lifetime_discards});
    case DropCause::hoq_lifetime:
    case DropCause::vl_stalled: return add({discards, hoq_lifetime_discards});
    case DropCause::partition_outbound: return add({transmit_constraint_errors});
    case DropCause::partition_inbound: return add({receive_constraint_errors});
    case DropCause::partition_at_destination:
      port.info.p_key_violations = static_cast<std::uint16_t>(
          std::min<std::uint64_t>(port.info.p_key_violations + packets, 0xffff));
      return;
    // Each port on the way has counted these already.
    case DropCause::bit_error: return;
  }
}

}  // namespace

std::string_view to_string(DropCause cause) {
  constexpr std::string_view names[] = {
      "no_route",  "forwarding_loop",    "link_not_active",   "no_vl",
      "too_long",  "partition_outbound", "partition_inbound", "partition_at_destination",
      "bit_error", "hoq_lifetime",       "switch_lifetime",   "vl_stalled"};
  static_assert(std::size(names) == raw(DropCause::vl_stalled) + 1);
  return names[raw(cause)];
}

std::uint64_t TrafficReport::hops() const {
  std::uint64_t sum = 0;
  for (const PortLoad& port : ports) sum += port.sent_packets;
  return sum;
}

void count_traffic(Fabric& fabric, const TrafficReport& report, std::uint64_t times) {
  using enum Counter;
  for (PortIndex index = 0; index < report.ports.size(); ++index) {
    const PortLoad& once = report.ports[index];
    const PortLoad load{once.sent_packets * times, once.sent_bytes * times,
                        once.waited * static_cast<std::int64_t>(times), once.garbled * times,
                        once.garbled_before * times};
    DevicePort& port = fabric.port(index);
    // Data counters have units of four bytes, and leave out the two of the VCRC.
    const std::uint64_t words = (load.sent_bytes - 2 * load.sent_packets) / 4;
    port.counters.add(transmit_data, words);
    port.counters.add(transmit_packets, load.sent_packets);
    port.counters.add(unicast_transmit_packets, load.sent_packets);
    port.counters.add(transmit_wait, load.waited / wait_tick);
    for (const Counter counter : {symbol_errors, receive_errors, local_physical_errors})
      port.counters.add(counter, load.garbled);
    port.counters.add(remote_physical_errors, load.garbled_before);
    if (port.peer == no_port) continue;
    PortCounters& far = fabric.port(port.peer).counters;
    far.add(receive_data, words);
    far.add(receive_packets, load.sent_packets);
    far.add(unicast_receive_packets, load.sent_packets);
  }
  for (const auto& [drop, packets] : report.drops)
    count_drops(fabric.port(drop.port), drop.cause, packets * times);
}

}  // namespace weft::sim
