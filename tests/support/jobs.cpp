#include "tests/support/jobs.hpp"

#include "sim/agent.hpp"
#include "sim/forwarding.hpp"

namespace weft::testing {

std::size_t JobRecord::count(Method method, std::optional<SmpAttribute> attribute) const {
  return std::ranges::count_if(requests, [&](const SmpRequest& request) {
    return request.smp.method == method && (!attribute || request.smp.attribute == attribute);
  });
}

std::size_t JobRecord::count(SmpOutcome outcome) const {
  return std::ranges::count(results, outcome, &SmpResult::outcome);
}

SmpResult exchange(sim::Fabric& fabric, const DirectedRoute& route, const Smp& smp,
                   const JobOptions& options) {
  SmpResult result{.outcome = SmpOutcome::timed_out, .smp = smp};
  SmpPacket packet = directed_packet(smp, route, 1, options.m_key);
  const PortIndex seat = options.seat == no_port ? fabric.seat() : options.seat;
  const auto there = sim::follow_directed_route(fabric, seat, packet);
  if (!there || !sim::answer_smp(fabric, there->port, packet)) return result;
  if (!sim::follow_directed_route(fabric, fabric.end_port_of(there->port), packet)) return result;
  result.status = packet.header.status & ~mad_status::returning;
  result.outcome = result.status == mad_status::ok ? SmpOutcome::ok : SmpOutcome::rejected;
  result.smp.data = packet.data;
  return result;
}

JobRecord run_job(SmpJob& job, sim::Fabric& fabric, const JobOptions& options) {
  JobRecord record;
  for (std::size_t next = 0;; ++next) {
    std::vector<SmpRequest> produced;
    job.produce(produced, options.window - (record.requests.size() - next));
    record.requests.insert(record.requests.end(), produced.begin(), produced.end());
    if (next == record.requests.size()) return record;

    const SmpRequest& request = record.requests[next];
    const Fate fate = options.fate ? options.fate(request) : Fate::delivered;
    SmpResult result;
    if (fate != Fate::request_lost) result = exchange(fabric, request.route, request.smp, options);
    if (fate != Fate::delivered) result = {.outcome = SmpOutcome::timed_out, .smp = request.smp};
    result.tag = request.tag;
    job.absorb(record.results.emplace_back(result));
  }
}

Topology survey(const sim::Fabric& fabric, PortIndex seat) {
  // Until it is cut down to the reachable part, the topology has the model's indices.
  Topology all;
  for (const sim::Device& device : fabric.devices()) {
    NodeInfo info = device.info;
    info.port_guid = fabric.port(fabric.seat(all.nodes().size())).guid;
    Node& node = all.node(all.add_node(info));
    node.description = device.description;
    node.switch_info = device.switch_info;
  }
  if (seat == no_port) seat = fabric.seat();
  for (const PortIndex index : fabric.port_indices()) {
    const PortIndex peer = fabric.link_peer(index);
    if (!fabric.device_of(index).is_switch() && peer == no_port && index != seat) continue;
    Port& port = all.port(index);
    port.seen = true;
    port.info = fabric.port(index).info;
    port.guid = fabric.port(fabric.end_port_of(index)).guid;
    if (peer != no_port) all.connect(index, peer);
  }
  return all.reachable_from(seat);
}

PortIndex model_port(const sim::Fabric& fabric, const Topology& topology, PortIndex port) {
  for (const sim::Device& device : fabric.devices()) {
    if (device.info.node_guid == topology.node_of(port).guid())
      return device.port(topology.port(port).number);
  }
  throw std::invalid_argument("the model has no " + topology.port_name(port));
}

}  // namespace weft::testing
