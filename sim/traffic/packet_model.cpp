// A switch keeps a packet in the buffer of the VL by which it came, and queues it at its output VL
// in the order of arrival. It cuts through: a packet can leave before its end has come in.

#include <cmath>
#include <queue>

#include "sim/chance.hpp"
#include "sim/traffic/arbiter.hpp"
#include "sim/traffic/deadlock.hpp"
#include "sim/traffic/flow_paths.hpp"

namespace weft::sim {
namespace {

using Picoseconds = std::int64_t;
constexpr Picoseconds forever = Picoseconds{1} << 59;
constexpr std::uint32_t no_index = ~0U;

constexpr Picoseconds picoseconds(Duration time) { return time.count() * 1000; }

/// HOQLife and LifeTimeValue: 4.096 microseconds times a power of two, or no limit.
constexpr Picoseconds lifetime_of(unsigned code) {
  return code > 19 ? forever : Picoseconds{4'096'000} << code;
}

class PacketModel {
 public:
  PacketModel(const Fabric& fabric, std::span<const Flow> flows, const TrafficOptions& options)
      : fabric_(fabric),
        flows_(flows),
        paths_(fabric, flows),
        chance_(options.seed),
        end_(picoseconds(options.time)),
        measured_from_(end_ / 5),
        hop_latency_(picoseconds(options.hop_latency)),
        buffer_(static_cast<int>(std::max(options.buffer_bytes / 64, blocks_of(4096)))),
        tallies_(flows.size()) {
    report_.flows.resize(flows.size());
    report_.ports.resize(fabric.ports().size());
    build_outputs();
  }

  TrafficReport run() && {
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) begin(flow);
    while (!events_.empty() && events_.top().time <= end_) {
      const Event event = events_.top();
      events_.pop();
      now_ = event.time;
      switch (event.kind) {
        case Event::sent: finish_sending(event.subject); break;
        case Event::ready: enqueue(event.subject); break;
        case Event::lifetime: check_lifetime(event.subject); break;
      }
    }
    now_ = end_;
    look_for_deadlock();
    sum_up();
    return std::move(report_);
  }

 private:
  struct Event {
    enum Kind : std::uint32_t { ready, sent, lifetime };

    Picoseconds time;
    /// Of an output, a packet or a queue, by the kind.
    std::uint32_t subject : 30;
    Kind kind : 2;
    /// Events of one instant happen in the order in which they were planned.
    std::uint32_t order;

    bool operator<(const Event& other) const {
      return time != other.time ? time > other.time : order > other.order;
    }
  };

  struct Packet {
    Picoseconds born = 0;
    /// When it came to the queue that it is in.
    Picoseconds queued = 0;
    std::uint32_t flow = 0;
    /// The hop that it takes next, as an index into the paths.
    std::uint32_t hop = 0;
    /// The queue whose credits it holds; none at its source.
    std::uint32_t came_by = no_index;
    std::uint32_t next = no_index;
    std::uint16_t bytes = 0;
    std::uint16_t blocks = 0;
    bool garbled = false;
  };

  /// One VL of an output.
  struct Queue {
    std::uint32_t output = 0;
    std::uint32_t head = no_index;
    std::uint32_t tail = no_index;
    int credits = 0;
    Picoseconds head_since = 0;
    Picoseconds stalled_until = 0;
    std::uint8_t vl = 0;
    std::uint8_t discards_in_a_row = 0;
    bool timer_runs = false;
  };

  /// A port that some flow leaves by.
  struct Output {
    PortIndex port = no_port;
    std::uint32_t first_queue = 0;
    double picoseconds_per_byte = 0;
    double bit_error_rate = 0;
    Picoseconds hoq_life = forever;
    Picoseconds switch_life = forever;
    std::uint8_t stall_count = 0;
    bool feeds_stalled_host = false;
    bool busy = false;
    /// VLs with a packet, and those of them with the credits for it.
    unsigned waiting = 0;
    unsigned ready = 0;
    Picoseconds waits_since = forever;
    Picoseconds waited = 0;
    std::uint64_t packets = 0;
    std::uint64_t bytes = 0;
    /// A copy of the packet on the wire, as it was in the queue, and that queue.
    Packet sending;
    std::uint32_t sending_queue = 0;
    Arbiter arbiter;
  };

  struct Tally {
    Picoseconds next_due = 0;
    std::uint64_t measured = 0;
    double latency_sum = 0;
    Picoseconds longest_latency = 0;
  };

  void build_outputs() {
    std::vector<std::uint32_t> output_of(fabric_.ports().size(), no_index);
    queue_of_hop_.resize(paths_.hop_count());
    for (std::uint32_t index = 0; index < queue_of_hop_.size(); ++index) {
      const auto [port, vl] = paths_.hop(index);
      if (output_of[port] == no_index) output_of[port] = add_output(port);
      queue_of_hop_[index] = outputs_[output_of[port]].first_queue + raw(vl);
    }
  }

  std::uint32_t add_output(PortIndex index) {
    const DevicePort& port = fabric_.port(index);
    const Device& device = fabric_.device(port.node);
    const auto number = static_cast<std::uint32_t>(outputs_.size());
    Output& output = outputs_.emplace_back();
    output.port = index;
    output.first_queue = queues_.size();
    output.picoseconds_per_byte = 8000 / fabric_.gigabits(index);
    output.bit_error_rate = fabric_.port(port.peer).cable.bit_error_rate;
    output.feeds_stalled_host = fabric_.device_of(port.peer).stalled;
    output.arbiter = Arbiter(ArbitrationTables(fabric_, index));
    if (device.is_switch()) {
      output.hoq_life = lifetime_of(port.info.hoq_life);
      output.switch_life = lifetime_of(device.switch_info.lifetime);
      output.stall_count = port.info.vl_stall_count;
    }
    for (unsigned vl = 0; vl < data_vls_of(port.info.operational_vls); ++vl)
      queues_.push_back(
          {.output = number, .credits = buffer_, .vl = static_cast<std::uint8_t>(vl)});
    return number;
  }

  void plan(Picoseconds time, Event::Kind kind, std::uint32_t subject) {
    if (time <= end_) events_.push({time, subject, kind, ++planned_});
  }

  Picoseconds pace_of(std::uint32_t flow) const {
    if (flows_[flow].rate <= 0) return 0;
    return std::llround(std::min<double>(paths_[flow].payload * 8000 / flows_[flow].rate, forever));
  }

  /// A flow that its own port refuses has no queue. Its packets count as sent at the port's rate.
  void begin(std::uint32_t flow) {
    const FlowPaths::Path& path = paths_[flow];
    const Picoseconds pace = pace_of(flow);
    if (path.first == path.end) {
      const double gigabits = std::max(fabric_.gigabits(flows_[flow].source), 2.0);
      const auto each = std::max<Picoseconds>(pace, std::llround(path.bytes() * 8000 / gigabits));
      return drop(flow, *path.drop, end_ / each + 1);
    }
    if (pace > 0) tallies_[flow].next_due = static_cast<Picoseconds>(chance_.below(pace));
    offer(flow);
  }

  /// A flow has one packet at its source at a time, so the flows of one VL take turns.
  void offer(std::uint32_t flow) {
    if (free_.empty()) {
      free_.push_back(packets_.size());
      packets_.emplace_back();
    }
    const std::uint32_t packet = free_.back();
    free_.pop_back();
    const FlowPaths::Path& path = paths_[flow];
    Picoseconds& due = tallies_[flow].next_due;
    packets_[packet] = {.born = std::max(due, now_),
                        .flow = flow,
                        .hop = path.first,
                        .bytes = static_cast<std::uint16_t>(path.bytes()),
                        .blocks = static_cast<std::uint16_t>(blocks_of(path.payload))};
    plan(packets_[packet].born, Event::ready, packet);
    due += pace_of(flow);
  }

  void enqueue(std::uint32_t index) {
    Packet& packet = packets_[index];
    const std::uint32_t number = queue_of_hop_[packet.hop];
    Queue& queue = queues_[number];
    if (now_ < queue.stalled_until) return discard(index, DropCause::vl_stalled, queue);
    packet.queued = now_;
    packet.next = no_index;
    if (queue.head == no_index) {
      queue.head = queue.tail = index;
      note_new_head(number);
      try_sending(queue.output);
    } else {
      packets_[std::exchange(queue.tail, index)].next = index;
    }
  }

  std::uint32_t dequeue(std::uint32_t number) {
    Queue& queue = queues_[number];
    const std::uint32_t packet = std::exchange(queue.head, packets_[queue.head].next);
    note_new_head(number);
    return packet;
  }

  void note_new_head(std::uint32_t number) {
    Queue& queue = queues_[number];
    queue.head_since = now_;
    note_readiness(queue);
    if (queue.head == no_index || queue.timer_runs) return;
    // Deadlines only grow, so one timer serves all the packets that come to the head until then.
    queue.timer_runs = true;
    plan(deadline_of(queue), Event::lifetime, number);
  }

  void note_readiness(const Queue& queue) {
    Output& output = outputs_[queue.output];
    const unsigned bit = 1U << queue.vl;
    output.waiting &= ~bit;
    output.ready &= ~bit;
    if (queue.head == no_index) return;
    output.waiting |= bit;
    if (queue.credits >= packets_[queue.head].blocks) output.ready |= bit;
  }

  void try_sending(std::uint32_t number) {
    Output& output = outputs_[number];
    if (output.busy) return;
    if (output.waits_since != forever) output.waited += now_ - output.waits_since;
    const auto vl = output.arbiter.choose(output.ready);
    output.waits_since = !vl && output.waiting != 0 ? now_ : forever;
    if (vl) send(number, output.first_queue + *vl);
  }

  void send(std::uint32_t number, std::uint32_t queue_number) {
    Output& output = outputs_[number];
    Queue& queue = queues_[queue_number];
    queue.credits -= packets_[queue.head].blocks;
    queue.discards_in_a_row = 0;
    const std::uint32_t index = dequeue(queue_number);
    Packet& packet = packets_[index];
    const std::uint32_t flow = packet.flow;
    const bool at_source = packet.came_by == no_index;
    if (at_source && flows_[flow].rate <= 0) packet.born = now_;
    if (packet.garbled || output.bit_error_rate > 0) expose(packet, output);
    output.arbiter.charge(packet.bytes, packet.blocks);
    output.busy = true;
    output.sending = packet;
    output.sending_queue = queue_number;
    ++output.packets;
    output.bytes += packet.bytes;
    const Picoseconds time = time_on(output, packet);
    plan(now_ + time, Event::sent, number);
    if (++packet.hop == paths_[flow].end) {
      free_.push_back(index);
    } else {
      // On a faster link it must not start so early that it overtakes its own end.
      const Output& next = outputs_[queues_[queue_of_hop_[packet.hop]].output];
      packet.came_by = queue_number;
      plan(now_ + hop_latency_ + std::max<Picoseconds>(time - time_on(next, packet), 0),
           Event::ready, index);
    }
    if (at_source) offer(flow);
  }

  static Picoseconds time_on(const Output& output, const Packet& packet) {
    return static_cast<Picoseconds>(output.picoseconds_per_byte * packet.bytes) + 1;
  }

  /// A switch that cuts through can only mark a garbled packet, and the destination drops it.
  void expose(Packet& packet, const Output& output) {
    PortLoad& receiver = report_.ports[fabric_.port(output.port).peer];
    if (packet.garbled) {
      ++receiver.garbled_before;
    } else if (chance_.happens(
                   -std::expm1(8 * packet.bytes * std::log1p(-output.bit_error_rate)))) {
      packet.garbled = true;
      ++receiver.garbled;
    }
  }

  void finish_sending(std::uint32_t number) {
    Output& output = outputs_[number];
    const Packet packet = output.sending;
    if (packet.hop + 1 == paths_[packet.flow].end && !output.feeds_stalled_host) {
      Queue& queue = queues_[output.sending_queue];
      queue.credits += packet.blocks;
      note_readiness(queue);
      arrive(packet, fabric_.port(output.port).peer);
    }
    output.busy = false;
    return_credits(packet);
    try_sending(number);
  }

  void return_credits(const Packet& packet) {
    if (packet.came_by == no_index) return;
    Queue& queue = queues_[packet.came_by];
    queue.credits += packet.blocks;
    note_readiness(queue);
    try_sending(queue.output);
  }

  void arrive(const Packet& packet, PortIndex port) {
    if (packet.garbled) return drop(packet.flow, {DropCause::bit_error, port});
    if (const auto& fate = paths_[packet.flow].drop) return drop(packet.flow, *fate);
    ++report_.flows[packet.flow].delivered;
    if (now_ < measured_from_) return;
    Tally& tally = tallies_[packet.flow];
    const Picoseconds latency = now_ + hop_latency_ - packet.born;
    ++tally.measured;
    tally.latency_sum += static_cast<double>(latency);
    tally.longest_latency = std::max(tally.longest_latency, latency);
  }

  void drop(std::uint32_t flow, Drop where, std::uint64_t packets = 1) {
    report_.flows[flow].dropped += packets;
    report_.drops[where] += packets;
  }

  void discard(std::uint32_t index, DropCause cause, const Queue& queue) {
    const Packet packet = packets_[index];
    free_.push_back(index);
    drop(packet.flow, {cause, outputs_[queue.output].port});
    return_credits(packet);
  }

  Picoseconds deadline_of(const Queue& queue) const {
    const Output& output = outputs_[queue.output];
    return std::min(queue.head_since + output.hoq_life,
                    packets_[queue.head].queued + output.switch_life);
  }

  void check_lifetime(std::uint32_t number) {
    Queue& queue = queues_[number];
    queue.timer_runs = queue.head != no_index && deadline_of(queue) > now_;
    if (queue.timer_runs) return plan(deadline_of(queue), Event::lifetime, number);
    if (queue.head == no_index) return;
    // The discard may end a deadlock, which is to be reported all the same.
    if (now_ >= next_search_) look_for_deadlock();
    const Output& output = outputs_[queue.output];
    const bool at_head = now_ >= queue.head_since + output.hoq_life;
    discard(dequeue(number), at_head ? DropCause::hoq_lifetime : DropCause::switch_lifetime, queue);
    if (at_head && output.stall_count != 0 && ++queue.discards_in_a_row == output.stall_count) {
      queue.discards_in_a_row = 0;
      queue.stalled_until = now_ + 8 * output.hoq_life;
      while (queue.head != no_index) discard(dequeue(number), DropCause::vl_stalled, queue);
    }
    try_sending(queue.output);
  }

  void look_for_deadlock() {
    next_search_ = now_ + end_ / 64;
    if (!report_.deadlock.empty()) return;
    std::map<std::uint32_t, BlockedChannel> blocked;
    for (std::uint32_t number = 0; number < queues_.size(); ++number) {
      const Queue& queue = queues_[number];
      if (queue.head == no_index) continue;
      const Packet& head = packets_[queue.head];
      // Nothing waits for a source, so it is in no cycle.
      if (queue.credits >= head.blocks || head.came_by == no_index) continue;
      BlockedChannel& channel = blocked[number];
      channel.tolerated = buffer_ - head.blocks;
      for (std::uint32_t at = queue.head; at != no_index; at = packets_[at].next)
        channel.holds[packets_[at].came_by] += packets_[at].blocks;
    }
    for (const std::uint32_t number : find_deadlock(std::move(blocked)))
      report_.deadlock.push_back({outputs_[queues_[number].output].port, Vl{queues_[number].vl}});
  }

  void sum_up() {
    for (const Output& output : outputs_) {
      PortLoad& load = report_.ports[output.port];
      load.sent_packets = output.packets;
      load.sent_bytes = output.bytes;
      load.waited = Duration((output.waited + end_ - std::min(output.waits_since, end_)) / 1000);
    }
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) {
      const Tally& tally = tallies_[flow];
      if (tally.measured == 0) continue;
      FlowResult& result = report_.flows[flow];
      const auto packets = static_cast<double>(tally.measured);
      result.gigabits =
          packets * paths_[flow].payload * 8000 / static_cast<double>(end_ - measured_from_);
      result.mean_latency = Duration(std::llround(tally.latency_sum / packets / 1000));
      result.longest_latency = Duration(tally.longest_latency / 1000);
    }
  }

  const Fabric& fabric_;
  std::span<const Flow> flows_;
  const FlowPaths paths_;
  Chance chance_;
  const Picoseconds end_;
  const Picoseconds measured_from_;
  const Picoseconds hop_latency_;
  /// In blocks.
  const int buffer_;

  Picoseconds now_ = 0;
  Picoseconds next_search_ = 0;
  std::uint32_t planned_ = 0;
  std::priority_queue<Event> events_;
  std::vector<Output> outputs_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> queue_of_hop_;
  std::vector<Packet> packets_;
  std::vector<std::uint32_t> free_;
  std::vector<Tally> tallies_;
  TrafficReport report_;
};

}  // namespace

TrafficReport run_packet_model(const Fabric& fabric, std::span<const Flow> flows,
                               const TrafficOptions& options) {
  return PacketModel(fabric, flows, options).run();
}

}  // namespace weft::sim
