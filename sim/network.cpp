#include "sim/network.hpp"

#include "sim/agent.hpp"
#include "sim/congestion_agent.hpp"
#include "sim/performance_agent.hpp"

namespace weft::sim {
namespace {

constexpr std::chrono::milliseconds longest_reordering{1};

/// The details of trap 257.
struct BadPKeyDetails {
  Big<std::uint16_t> reserved;
  Big<Lid> source;
  Big<Lid> destination;
  Big<std::uint32_t> key;
};

unsigned path_bits_mask(const DevicePort& port) { return (1U << port.info.lmc) - 1; }

void count(Counters& counters, const MadHeader& request, Instant now) {
  Counters::Attribute& counts = counters.smps[SmpAttribute{request.attribute.value()}];
  ++(request.method == Method::set ? counts.sets : counts.gets);
  if (request.method != Method::set) return;
  counts.first_set = std::min(counts.first_set, now);
  counts.last_set = now;
}

}  // namespace

Counters::Attribute Counters::total() const {
  Attribute sum;
  for (const auto& [attribute, counts] : smps) {
    sum = {sum.gets + counts.gets, sum.sets + counts.sets, sum.refused + counts.refused,
           std::min(sum.first_set, counts.first_set), std::max(sum.last_set, counts.last_set)};
  }
  return sum;
}

Network::Network(Fabric& fabric, Timeline& timeline, TimeModel time, std::uint64_t seed,
                 Delivery deliver)
    : fabric_(fabric),
      timeline_(timeline),
      time_(time),
      chance_(seed),
      deliver_(std::move(deliver)),
      traps_(fabric, timeline,
             [this](PortIndex from, MadPacket trap) {
               ++counters_.traps;
               send(from, std::move(trap));
             }),
      queues_(fabric.devices().size()) {}

void Network::set_service_time(NodeIndex node, std::optional<Duration> time) {
  queues_[node].service_time = time;
}

void Network::send(PortIndex from, MadPacket packet) {
  const MadAddress to = packet.address;
  const auto arrival = is_smp_class(packet.header().management_class) ? route_smp(from, packet)
                                                                      : route_general(from, packet);
  if (!arrival) {
    ++counters_.undeliverable;
    return;
  }
  packet.address.lid = arrival->source;
  if (arrival->source == fabric_.port(from).info.lid)
    packet.address.lid = arrival->source + (to.path_bits & path_bits_mask(fabric_.port(from)));
  packet.address.path_bits =
      to.lid == permissive_lid
          ? 0
          : raw(to.lid) & path_bits_mask(fabric_.port(fabric_.end_port_of(arrival->port)));

  Flight flight{arrival->port, std::move(packet)};
  Duration travel_time = arrival->hops * time_.hop_latency;
  if (arrival->hops > 0) {
    if (chance_.happens(faults_.lose)) {
      ++counters_.lost;
      return;
    }
    const auto wait = time_at_bottleneck(flight.packet.header());
    if (!wait) {
      ++counters_.overflowed;
      return;
    }
    travel_time += *wait;
    if (chance_.happens(faults_.delay)) travel_time += faults_.delay_time;
    if (chance_.happens(faults_.reorder)) travel_time += chance_.up_to(longest_reordering);
    if (chance_.happens(faults_.duplicate)) launch(flight, travel_time);
  }
  launch(std::move(flight), travel_time);
}

/// Nothing if it is full.
std::optional<Duration> Network::time_at_bottleneck(const MadHeader& header) {
  if (time_.shared_service == Duration::zero() || !is_smp_class(header.management_class) ||
      is_response(header.method))
    return Duration::zero();
  const Instant now = timeline_.now();
  const Instant passed = std::max(shared_busy_until_, now) + time_.shared_service;
  if (passed - now > time_.shared_queue * time_.shared_service) return std::nullopt;
  shared_busy_until_ = passed;
  return passed - now;
}

std::optional<Arrival> Network::route_smp(PortIndex from, MadPacket& packet) const {
  const Lid destination = packet.address.lid;
  packet.address = {};
  if (packet.header().management_class == ManagementClass::lid_routed) {
    if (destination == permissive_lid) return std::nullopt;
    return follow_lid(fabric_, from, destination);
  }
  auto smp = decode<SmpPacket>(packet.bytes);
  const auto arrival = follow_directed_route(fabric_, from, smp, destination);
  encode(smp, packet.bytes);
  return arrival;
}

std::optional<Arrival> Network::route_general(PortIndex from, MadPacket& packet) {
  MadAddress& address = packet.address;
  if (address.queue_pair != 1 || address.pkey_index >= fabric_.pkey_capacity(from) ||
      raw(address.sl) >= sl_count)
    return std::nullopt;
  // A Q_Key with its top bit set stands for the sending queue pair's own, which is the right one.
  if ((address.qkey & 0x8000'0000) == 0) return std::nullopt;
  const PKey key = fabric_.pkey(from, address.pkey_index);
  const auto arrival = follow_lid(fabric_, from, address.lid, DataPacket{address.sl, key});
  if (!arrival) return std::nullopt;

  const PortIndex receiver = fabric_.end_port_of(arrival->port);
  const auto entry = matching_pkey(fabric_, receiver, key);
  if (!entry) {
    auto& violations = fabric_.port(receiver).info.p_key_violations;
    if (violations != 0xffff) ++violations;
    fabric_.raise(receiver, TrapNumber::bad_p_key,
                  BadPKeyDetails{{}, arrival->source, address.lid, raw(key)});
    send_traps();
    return std::nullopt;
  }
  if (packet.header().management_class == ManagementClass::administration &&
      fabric_.port(from).has_lid(fabric_.port(receiver).info.master_sm_lid))
    fabric_.port(receiver).sl_from_sa = address.sl;
  address.pkey_index = *entry;
  address.qkey = 0;
  if (address.global) {
    const DevicePort& sender = fabric_.port(from);
    address.global->gid = {sender.info.gid_prefix,
                           raw(sender.guids.at(address.global->gid_index, sender.guid))};
    address.global->gid_index = 0;
  }
  return arrival;
}

void Network::launch(Flight flight, Duration travel_time) {
  if (travel_time == Duration::zero()) return arrive(std::move(flight));
  timeline_.after(travel_time,
                  [this, flight = std::move(flight)]() mutable { arrive(std::move(flight)); });
}

void Network::arrive(Flight flight) {
  const Device& device = fabric_.device_of(flight.arrival);
  if (!device.powered) return;
  const MadHeader header = flight.packet.header();
  const bool has_agent =
      header.management_class == performance_class || header.management_class == congestion_class;
  if (has_agent && !is_response(header.method)) return serve_general(std::move(flight));
  const bool is_request = is_smp_class(header.management_class) && !is_response(header.method) &&
                          header.method != Method::trap;
  if (is_request && header.attribute != raw(SmpAttribute::sm_info))
    return enqueue(std::move(flight));
  if (is_request) {
    if (device.silent) return;
    count(counters_, header, timeline_.now());
  }
  deliver_(fabric_.end_port_of(flight.arrival), std::move(flight.packet));
}

void Network::enqueue(Flight flight) {
  const NodeIndex node = fabric_.port(flight.arrival).node;
  AgentQueue& queue = queues_[node];
  const Duration service_time = queue.service_time.value_or(
      fabric_.device(node).is_switch() ? time_.switch_service : time_.adapter_service);
  if (service_time == Duration::zero() && queue.length == 0) return serve(std::move(flight));
  if (queue.length >= time_.agent_queue) {
    ++counters_.overflowed;
    fabric_.port(flight.arrival).counters.add(Counter::vl15_dropped);
    return;
  }
  counters_.longest_queue = std::max(counters_.longest_queue, ++queue.length);
  queue.busy_until = std::max(queue.busy_until, timeline_.now()) + service_time;
  timeline_.after(queue.busy_until - timeline_.now(),
                  [this, &queue, flight = std::move(flight)]() mutable {
                    --queue.length;
                    serve(std::move(flight));
                  });
}

void Network::serve(Flight flight) {
  auto smp = decode<SmpPacket>(flight.packet.bytes);
  if (fabric_.device_of(flight.arrival).silent || (watcher_ && !watcher_(flight.arrival, smp)))
    return;
  const PortIndex end_port = fabric_.end_port_of(flight.arrival);
  const Lid source = flight.packet.address.lid;
  if (smp.header.method == Method::trap_repress) {
    if (passes_m_key_check(fabric_, flight.arrival, smp, source, timeline_.now()))
      traps_.repress(end_port, smp);
  } else {
    count(counters_, smp.header, timeline_.now());
    if (sets_ && smp.header.method == Method::set && sets_->size() < most_recorded_sets)
      sets_->push_back(SetRecord::of(fabric_, flight.arrival, smp));
    if (answer_smp(fabric_, flight.arrival, smp, source, timeline_.now())) {
      if ((smp.header.status & ~mad_status::returning) != mad_status::ok)
        ++counters_.smps[SmpAttribute{smp.header.attribute.value()}].refused;
      if (on_set_ && flight.packet.header().method == Method::set) on_set_(end_port);
      encode(smp, flight.packet.bytes);
      answer(end_port, std::move(flight.packet));
    }
  }
  send_traps();
}

void Network::answer(PortIndex from, MadPacket packet) {
  const Duration delay = fabric_.device_of(from).quirks.answer_delay;
  if (delay == Duration::zero()) return send(from, std::move(packet));
  timeline_.after(
      delay, [this, from, packet = std::move(packet)]() mutable { send(from, std::move(packet)); });
}

void Network::serve_general(Flight flight) {
  const auto answer = flight.packet.header().management_class == performance_class
                          ? answer_performance_mad
                          : answer_congestion_mad;
  if (!answer(fabric_, flight.arrival, flight.packet.bytes, timeline_.now())) return;
  flight.packet.address.qkey = gsi_qkey;
  send(fabric_.end_port_of(flight.arrival), std::move(flight.packet));
}

}  // namespace weft::sim
