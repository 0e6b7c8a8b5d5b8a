#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/channel_graph.hpp"

namespace weft::sim {

/// The bytes of a packet that are not payload: LRH, BTH and both CRCs.
inline constexpr unsigned packet_overhead = 26;

/// The units of 64 bytes in which credits and arbitration weights count a packet.
constexpr unsigned blocks_of(unsigned payload) { return (payload + packet_overhead + 63) / 64; }

/// Unicast packets from one end port to another.
struct Flow {
  PortIndex source = no_port;
  PortIndex destination = no_port;
  Sl sl{};
  /// The partition; without it, that of the source's first P_Key.
  std::optional<PKey> pkey;
  /// The payload of each packet; 0 for the least MTU on the way.
  std::uint16_t payload = 0;
  /// Gb/s of payload; 0 for all that the fabric takes.
  double rate = 0;
};

struct TrafficOptions {
  /// Virtual time. Throughput and latency are measured after its first fifth.
  Duration time = std::chrono::milliseconds(1);
  /// The receive buffer of each VL of each port. This and the next are assumptions.
  unsigned buffer_bytes = 32 << 10;
  /// From the first byte that leaves a port until it can leave the next node.
  Duration hop_latency{100};
  /// Decides bit errors, and when paced flows begin.
  std::uint64_t seed = 1;
};

enum class DropCause : std::uint8_t {
  no_route,
  forwarding_loop,
  link_not_active,
  no_vl,
  too_long,
  partition_outbound,
  partition_inbound,
  partition_at_destination,
  bit_error,
  hoq_lifetime,
  switch_lifetime,
  vl_stalled,
};

/// The name of its enumerator.
std::string_view to_string(DropCause cause);

/// Why and at which port packets are dropped.
struct Drop {
  DropCause cause{};
  PortIndex port = no_port;

  auto operator<=>(const Drop&) const = default;
};

struct FlowResult {
  /// Of payload that reached the destination.
  double gigabits = 0;
  /// Packets.
  std::uint64_t delivered = 0;
  std::uint64_t dropped = 0;
  /// From a packet's first byte, or for a paced flow from when it is due, until its last arrives.
  /// Only the packet model has these.
  Duration mean_latency{};
  Duration longest_latency{};
};

/// What one port has carried. Bytes include the overhead.
struct PortLoad {
  std::uint64_t sent_packets = 0;
  std::uint64_t sent_bytes = 0;
  /// The time for which it had packets and could send none.
  Duration waited{};
  /// Received packets that its own cable garbled, and those that an earlier one had.
  std::uint64_t garbled = 0;
  std::uint64_t garbled_before = 0;
};

struct TrafficReport {
  /// In the order of the flows.
  std::vector<FlowResult> flows;
  /// By port.
  std::vector<PortLoad> ports;
  /// Packets.
  std::map<Drop, std::uint64_t> drops;
  /// Channels that each waited for buffer that only the next could free; empty if there were none.
  std::vector<Channel> deadlock;

  /// The links that packets have crossed.
  std::uint64_t hops() const;
};

/// Moves every packet, with credits and a buffer for each VL, arbitration and lifetimes.
TrafficReport run_packet_model(const Fabric& fabric, std::span<const Flow> flows,
                               const TrafficOptions& options = {});

/// Finds steady rates: a link is shared among VLs by its tables, and a VL's part equally among its
/// flows. It has no buffers, so it knows no latency, deadlock or congestion that spreads.
TrafficReport run_flow_model(const Fabric& fabric, std::span<const Flow> flows,
                             const TrafficOptions& options = {});

/// Adds what a run has carried and dropped to the ports' performance counters, as if it had
/// been run so many times.
void count_traffic(Fabric& fabric, const TrafficReport& report, std::uint64_t times = 1);

}  // namespace weft::sim
