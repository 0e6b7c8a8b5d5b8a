#include "core/fabric/scheduling/node_job.hpp"

namespace weft {
namespace {

/// The requests that a node adds in one turn, and the most that it has outstanding.
constexpr std::size_t turn_length = 4;
constexpr std::size_t most_outstanding = 32;

/// An adapter's port has no other way than its cable. Discovery finds out when it answers again.
bool is_silent_host(const Topology& topology, PortIndex port) {
  if (topology.node_of(port).is_switch() || port == topology.sm_port()) return false;
  const PortIndex peer = topology.port(port).peer;
  return peer != no_port && topology.port(peer).avoided;
}

}  // namespace

void JobReport::merge(const JobReport& other) {
  gets += other.gets;
  sets += other.sets;
  failures.insert(failures.end(), other.failures.begin(), other.failures.end());
}

NodeJob::NodeJob(std::shared_ptr<const Topology> topology, NodeSelection nodes)
    : topology_(std::move(topology)),
      nodes_(std::move(nodes)),
      cursors_(std::make_unique_for_overwrite<Cursor[]>(topology_->node_limit())) {}

void NodeJob::produce(std::vector<SmpRequest>& requests, std::size_t room) {
  if (!std::exchange(begun_, true)) {
    std::vector<NodeIndex> nodes = nodes_.nodes(*topology_);
    // Switches have the most to do and the slowest agents, so they start first.
    std::ranges::stable_partition(
        nodes, [this](NodeIndex node) { return topology_->node(node).is_switch(); });
    for (const NodeIndex node : nodes) {
      cursors_[node] = {.end = begin_node(node)};
      if (cursors_[node].end > 0) busy_.push_back(node);
      steps_left_ += cursors_[node].end;
      join_turns(node);
    }
  }
  const std::size_t limit = requests.size() + room;
  while (requests.size() < limit && !turns_.empty()) {
    const NodeIndex node = turns_.front();
    turns_.pop_front();
    cursors_[node].in_turn = false;
    take_turn(node, requests, std::min(limit, requests.size() + turn_length));
    join_turns(node);
  }
  // The scheduler can then begin with the nodes that have most to do.
  if (steps_left_ == 0 || requests.size() + steps_left_ > limit) return;
  for (const NodeIndex node : busy_) take_turn(node, requests, limit);
}

void NodeJob::take_turn(NodeIndex node, std::vector<SmpRequest>& requests, std::size_t limit) {
  Cursor& cursor = cursors_[node];
  PortIndex routed_to = no_port;
  DirectedRoute route;
  while (requests.size() < limit && cursor.next < cursor.end) {
    const std::uint32_t number = cursor.next++;
    --steps_left_;
    const auto due = step(node, number);
    if (!due) continue;
    if (cursor.silent || is_silent_host(*topology_, due->port)) {
      finish(due->port, number, {.outcome = SmpOutcome::dropped, .smp = due->smp});
      continue;
    }
    ++cursor.outstanding;
    ++(due->smp.method == Method::set ? report_.sets : report_.gets);
    const PortIndex end_port = topology_->end_port_of(due->port);
    if (std::exchange(routed_to, end_port) != end_port) route = topology_->route_to(end_port);
    requests.push_back({.node = topology_->node(node).guid(),
                        .route = route,
                        .smp = due->smp,
                        .port_guid = topology_->port(due->port).guid,
                        .slow = due->slow,
                        .tag = std::uint64_t{due->port} << 32 | number});
  }
}

void NodeJob::join_turns(NodeIndex node) {
  Cursor& cursor = cursors_[node];
  if (cursor.in_turn || cursor.next == cursor.end ||
      cursor.outstanding + turn_length > most_outstanding)
    return;
  cursor.in_turn = true;
  turns_.push_back(node);
}

void NodeJob::absorb(const SmpResult& result) {
  const auto port = static_cast<PortIndex>(result.tag >> 32);
  const NodeIndex node = topology_->port(port).node;
  --cursors_[node].outstanding;
  if (result.outcome == SmpOutcome::dropped) cursors_[node].silent = true;
  finish(port, static_cast<std::uint32_t>(result.tag), result);
  join_turns(node);
}

void NodeJob::finish(PortIndex port, std::uint32_t number, const SmpResult& result) {
  if (finish_step(topology_->port(port).node, number, result) || !failed_ports_.insert(port).second)
    return;
  report_.failures.push_back({port, result.outcome, result.describe_failure()});
}

}  // namespace weft
