// Each link offers its flows a rate, given what the other links on their ways offer them. The links
// take turns until no offer changes. Rates are of whole packets, in Gb/s.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "sim/traffic/arbiter.hpp"
#include "sim/traffic/flow_paths.hpp"

namespace weft::sim {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
constexpr unsigned most_rounds = 500;

using ByVl = std::array<double, sl_count>;

/// The bytes that each VL sends in one round of a table. A size of 0 marks a VL that is idle.
ByVl bytes_in_round(std::span<const VlArbEntry> table, const ByVl& sizes, double& packets) {
  ByVl bytes{};
  for (const auto [vl, weight] : table) {
    const double size = sizes[raw(vl)];
    if (size == 0) continue;
    const double count = std::ceil(weight / std::ceil(size / 64));
    packets += count;
    bytes[raw(vl)] += count * size;
  }
  return bytes;
}

double sum_of(const ByVl& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

/// The parts of a link that its tables give to VLs with packets of these sizes.
ByVl parts_of(const ArbitrationTables& tables, const ByVl& sizes) {
  double high_packets = 0;
  double low_packets = 0;
  const ByVl high = bytes_in_round(tables.high, sizes, high_packets);
  const ByVl low = bytes_in_round(tables.low, sizes, low_packets);
  double high_part = high_packets > 0 ? 1 : 0;
  if (high_packets > 0 && low_packets > 0 && tables.high_bytes) {
    const double size = sum_of(high) / high_packets;
    const double turn = (std::floor(*tables.high_bytes / size) + 1) * size;
    high_part = turn / (turn + sum_of(low) / low_packets);
  }
  const double per_high_byte = high_part / std::max(sum_of(high), 1.0);
  const double per_low_byte = (1 - high_part) / std::max(sum_of(low), 1.0);
  ByVl parts{};
  for (unsigned vl = 0; vl < sl_count; ++vl)
    parts[vl] = high[vl] * per_high_byte + low[vl] * per_low_byte;
  return parts;
}

/// What each VL gets. One that wants less than its part leaves the rest to the others.
ByVl share_out(const ArbitrationTables& tables, ByVl sizes, const ByVl& wanted, double capacity) {
  ByVl given{};
  while (true) {
    const ByVl parts = parts_of(tables, sizes);
    double step = capacity;
    std::optional<unsigned> content;
    for (unsigned vl = 0; vl < sl_count; ++vl) {
      if (parts[vl] == 0 || (wanted[vl] - given[vl]) / parts[vl] > step) continue;
      step = (wanted[vl] - given[vl]) / parts[vl];
      content = vl;
    }
    for (unsigned vl = 0; vl < sl_count; ++vl) given[vl] += step * parts[vl];
    if (!content) return given;
    capacity -= step;
    given[*content] = unbounded;
    sizes[*content] = 0;
  }
}

class FlowModel {
 public:
  FlowModel(const Fabric& fabric, std::span<const Flow> flows)
      : fabric_(fabric), flows_(flows), paths_(fabric, flows) {
    std::vector<std::uint32_t> link_of(fabric.ports().size(), ~0U);
    offers_.assign(paths_.hop_count(), unbounded);
    for (std::uint32_t flow = 0; flow < flows.size(); ++flow) {
      for (std::uint32_t hop = paths_[flow].first; hop < paths_[flow].end; ++hop) {
        const auto [port, vl] = paths_.hop(hop);
        if (link_of[port] == ~0U) {
          link_of[port] = links_.size();
          const bool stalled = fabric.device_of(fabric.port(port).peer).stalled;
          links_.push_back({stalled ? 0 : fabric.gigabits(port), {fabric, port}});
        }
        links_[link_of[port]].users.push_back({flow, hop, raw(vl)});
      }
    }
  }

  TrafficReport run(Duration time) && {
    for (unsigned round = 0; round < most_rounds; ++round) {
      bool changed = false;
      for (Link& link : links_) changed = make_offers(link) || changed;
      if (!changed) break;
    }
    return report(static_cast<double>(time.count()));
  }

 private:
  struct User {
    std::uint32_t flow;
    std::uint32_t hop;
    unsigned vl;
    double demand = -1;
  };

  struct Link {
    double capacity;
    ArbitrationTables tables;
    std::vector<User> users = {};
  };

  /// The rate that a flow could have, leaving one hop aside.
  double demand_of(std::uint32_t flow, std::uint32_t except) const {
    const FlowPaths::Path& path = paths_[flow];
    const double paced = flows_[flow].rate * path.bytes() / path.payload;
    double demand = paced > 0 ? paced : unbounded;
    for (std::uint32_t hop = path.first; hop < path.end; ++hop) {
      if (hop != except) demand = std::min(demand, offers_[hop]);
    }
    return demand;
  }

  /// False if the link's flows want what they wanted before.
  bool make_offers(Link& link) {
    bool changed = false;
    for (User& user : link.users) {
      const double demand = demand_of(user.flow, user.hop);
      if (demand == user.demand || std::abs(demand - user.demand) < 1e-6) continue;
      user.demand = demand;
      changed = true;
    }
    if (!changed) return false;

    ByVl wanted{};
    ByVl sizes{};
    ByVl counts{};
    for (const User& user : link.users) {
      wanted[user.vl] += user.demand;
      sizes[user.vl] += (paths_[user.flow].bytes() - sizes[user.vl]) / ++counts[user.vl];
    }
    ByVl left = share_out(link.tables, sizes, wanted, link.capacity);
    // The modest flows of a VL come first, and the others share what these leave.
    std::ranges::sort(link.users, {}, &User::demand);
    ByVl levels{};
    for (const User& user : link.users) {
      levels[user.vl] = left[user.vl] / counts[user.vl];
      if (user.demand >= levels[user.vl] || counts[user.vl] == 1) continue;
      left[user.vl] -= user.demand;
      --counts[user.vl];
    }
    for (const User& user : link.users) offers_[user.hop] = levels[user.vl];
    return true;
  }

  TrafficReport report(double nanoseconds) const {
    TrafficReport report;
    report.ports.resize(fabric_.ports().size());
    for (std::uint32_t flow = 0; flow < flows_.size(); ++flow) {
      const FlowPaths::Path& path = paths_[flow];
      const double rate =
          std::min(demand_of(flow, ~0U), std::max(fabric_.gigabits(flows_[flow].source), 2.0));
      const auto packets = static_cast<std::uint64_t>(rate * nanoseconds / 8 / path.bytes());
      for (std::uint32_t hop = path.first; hop < path.end; ++hop) {
        PortLoad& load = report.ports[paths_.hop(hop).port];
        load.sent_packets += packets;
        load.sent_bytes += packets * path.bytes();
      }
      if (path.drop) {
        report.drops[*path.drop] += packets;
        report.flows.push_back({.dropped = packets});
      } else {
        report.flows.push_back({rate * path.payload / path.bytes(), packets});
      }
    }
    return report;
  }

  const Fabric& fabric_;
  std::span<const Flow> flows_;
  const FlowPaths paths_;
  std::vector<Link> links_;
  /// By hop.
  std::vector<double> offers_;
};

}  // namespace

TrafficReport run_flow_model(const Fabric& fabric, std::span<const Flow> flows,
                             const TrafficOptions& options) {
  return FlowModel(fabric, flows).run(options.time);
}

}  // namespace weft::sim
