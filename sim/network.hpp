#pragma once

#include "sim/chance.hpp"
#include "sim/forwarding.hpp"
#include "sim/set_record.hpp"
#include "sim/time_model.hpp"
#include "sim/trap_sender.hpp"

namespace weft::sim {

/// What has happened to MADs since the counts were last cleared.
struct Counters {
  struct Attribute {
    std::uint64_t gets = 0;
    std::uint64_t sets = 0;
    /// Those of them that got an error status.
    std::uint64_t refused = 0;
    /// When the first and the last Set were served, if there was any.
    Instant first_set = Instant::max();
    Instant last_set = Instant::min();
  };

  /// The SMPs that reached an agent.
  std::map<SmpAttribute, Attribute> smps;
  /// Traps sent, with their repeats.
  std::uint64_t traps = 0;
  /// MADs with no way to their destination, or without a matching P_Key there.
  std::uint64_t undeliverable = 0;
  /// MADs that a wire fault took.
  std::uint64_t lost = 0;
  /// SMPs that met a full queue.
  std::uint64_t overflowed = 0;
  /// The most SMPs that one agent has held.
  std::uint32_t longest_queue = 0;

  /// The sum over all attributes.
  Attribute total() const;
};

/// Whether MADs of this class are SMPs, which use queue pair 0 and VL15.
constexpr bool is_smp_class(ManagementClass management_class) {
  return management_class == ManagementClass::lid_routed ||
         management_class == ManagementClass::directed_route;
}

/// Moves MADs between end ports in time, and has the devices' agents serve those meant for them.
/// A MAD's whole way is decided when it is sent.
class Network {
 public:
  /// Takes a MAD for the software on an end port. Its address is the sender's.
  using Delivery = std::function<void(PortIndex end_port, MadPacket)>;
  /// Sees an SMP before the agent behind `arrival` serves it. False makes the agent ignore it.
  using Watcher = std::function<bool(PortIndex arrival, const SmpPacket&)>;

  Network(Fabric& fabric, Timeline& timeline, TimeModel time, std::uint64_t seed, Delivery deliver);

  /// Sends a MAD of 256 bytes, or a whole RMPP message.
  void send(PortIndex from, MadPacket packet);
  /// Sends the traps that changes to the fabric have raised.
  void send_traps() { traps_.collect(); }
  std::size_t unrepressed_traps() const { return traps_.unrepressed(); }

  WireFaults& wire_faults() { return faults_; }
  /// Gives one agent a service time of its own, or with none the time model's again.
  void set_service_time(NodeIndex node, std::optional<Duration> time);
  void watch(Watcher watcher) { watcher_ = std::move(watcher); }
  /// Names who is told of each end port whose agent has served a Set.
  void on_set(std::function<void(PortIndex)> listener) { on_set_ = std::move(listener); }
  Counters& counters() { return counters_; }
  /// The first `most_recorded_sets` Sets since the last call. None is kept before the first call.
  std::vector<SetRecord> take_sets() {
    return std::exchange(sets_, std::vector<SetRecord>()).value_or(std::vector<SetRecord>());
  }
  static constexpr std::size_t most_recorded_sets = 100'000;

 private:
  struct AgentQueue {
    Instant busy_until;
    std::uint32_t length = 0;
    std::optional<Duration> service_time;
  };

  /// A MAD on its way, with the address that the receiver will see.
  struct Flight {
    PortIndex arrival;
    MadPacket packet;
  };

  std::optional<Arrival> route_smp(PortIndex from, MadPacket& packet) const;
  std::optional<Arrival> route_general(PortIndex from, MadPacket& packet);
  std::optional<Duration> time_at_bottleneck(const MadHeader& header);
  void launch(Flight flight, Duration travel_time);
  void arrive(Flight flight);
  void enqueue(Flight flight);
  void serve(Flight flight);
  void answer(PortIndex from, MadPacket packet);
  void serve_general(Flight flight);

  Fabric& fabric_;
  Timeline& timeline_;
  TimeModel time_;
  Chance chance_;
  Delivery deliver_;
  TrapSender traps_;
  WireFaults faults_;
  Watcher watcher_;
  std::function<void(PortIndex)> on_set_;
  std::vector<AgentQueue> queues_;
  /// When the shared bottleneck will have passed all that it holds.
  Instant shared_busy_until_;
  Counters counters_;
  std::optional<std::vector<SetRecord>> sets_;
};

}  // namespace weft::sim
