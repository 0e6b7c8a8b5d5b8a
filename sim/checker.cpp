#include "sim/checker.hpp"

#include "sim/forwarding.hpp"
#include "sim/multicast_check.hpp"

namespace weft::sim {
namespace {

/// The switches and end ports that links join to one port. Only switches pass packets on.
struct Island {
  std::vector<NodeIndex> switches;
  std::vector<PortIndex> end_ports;
};

Island explore(const Fabric& fabric, PortIndex seat) {
  Island island;
  std::vector<bool> seen(fabric.ports().size());
  const auto reach = [&](PortIndex port) {
    if (port == no_port || seen[fabric.end_port_of(port)]) return;
    seen[fabric.end_port_of(port)] = true;
    island.end_ports.push_back(fabric.end_port_of(port));
    if (fabric.device_of(port).is_switch()) island.switches.push_back(fabric.port(port).node);
  };
  reach(seat);
  if (!fabric.device_of(seat).is_switch()) reach(fabric.link_peer(seat));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < island.switches.size(); ++next) {
    for (const PortIndex port : fabric.device(island.switches[next]).external_ports())
      reach(fabric.link_peer(port));
  }
  return island;
}

/// Why a packet does not arrive.
enum class Trouble : std::uint8_t { none, no_route, inactive, no_vl, astray, circles };

struct Verdict {
  Trouble trouble = Trouble::none;
  PortIndex where = no_port;
};

/// End ports whose packets share their fate, so that one stands for all.
using Sources = std::vector<PortIndex>;

class UnicastCheck {
 public:
  UnicastCheck(const Fabric& fabric, const CheckOptions& options, ChannelGraph& graph,
               CheckReport& report)
      : fabric_(fabric), options_(options), graph_(graph), report_(report) {}

  void run(const Island& island) {
    const std::vector<Sources> groups = group_sources(island);
    if (options_.sa_traffic) check_sa_traffic(island);
    for (const PortIndex target : island.end_ports) {
      const PortInfo& info = fabric_.port(target).info;
      if (info.lid == no_lid) {
        note_missing_lid(target, groups);
        continue;
      }
      for (unsigned offset = 0; offset < 1U << info.lmc; ++offset) {
        target_ = target;
        lid_ = info.lid.value() + offset;
        // What counts for loops comes first, since a walk ends where an earlier one has been.
        for (const bool for_loops : {true, false}) {
          for (const Sources& sources : groups) {
            if (includes(options_.loops, sources.front(), target) == for_loops)
              check_pairs(sources, for_loops);
          }
        }
      }
    }
  }

 private:
  /// What became of packets for `lid` that entered a switch by one port with one SL.
  struct Memo {
    Lid lid = no_lid;
    PortIndex target = no_port;
    Verdict verdict;
    Channel leaves_by;
  };

  bool is_host(PortIndex end_port) const { return fabric_.port(end_port).number != 0; }

  bool includes(Traffic traffic, PortIndex a, PortIndex b) const {
    if (traffic == Traffic::between_hosts) return is_host(a) && is_host(b);
    return traffic == Traffic::all || is_host(a) || is_host(b);
  }

  /// Whether two hosts on one switch get as far as each other with every SL.
  bool alike(PortIndex a, PortIndex b) const {
    const PortIndex a_entry = fabric_.port(a).peer;
    const PortIndex b_entry = fabric_.port(b).peer;
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      Channel unused;
      if (cross(a, 0, Sl{sl}, unused).trouble != cross(b, 0, Sl{sl}, unused).trouble) return false;
    }
    return std::ranges::all_of(fabric_.device_of(a_entry).external_ports(), [&](PortIndex exit) {
      return fabric_.sl2vl(exit, fabric_.port(a_entry).number) ==
             fabric_.sl2vl(exit, fabric_.port(b_entry).number);
    });
  }

  std::vector<Sources> group_sources(const Island& island) const {
    std::vector<Sources> groups;
    // The hosts of one switch follow each other.
    const auto switch_of = [&](PortIndex port) {
      const PortIndex peer = fabric_.link_peer(port);
      return peer == no_port || fabric_.is_end_port(peer) ? no_node : fabric_.port(peer).node;
    };
    for (const PortIndex port : island.end_ports) {
      const bool joins = !options_.path_sls && !groups.empty() && switch_of(port) != no_node &&
                         switch_of(port) == switch_of(groups.back().front()) &&
                         alike(port, groups.back().front());
      if (!joins) groups.emplace_back();
      groups.back().push_back(port);
    }
    return groups;
  }

  std::size_t pairs_with_target(const Sources& sources, PortIndex target) const {
    if (!includes(options_.reach, sources.front(), target)) return 0;
    return sources.size() - std::ranges::count(sources, target);
  }

  void note_missing_lid(PortIndex target, const std::vector<Sources>& groups) {
    std::uint64_t pairs = 0;
    for (const Sources& sources : groups) pairs += pairs_with_target(sources, target);
    report_.pairs += pairs;
    report_.unreachable_pairs += pairs;
    if (pairs > 0 && report_.unreachable.size() < CheckReport::most_listed)
      report_.unreachable.push_back(fabric_.port_name(target) + " has no LID");
  }

  void check_sa_traffic(const Island& island) {
    const auto check_way = [&](PortIndex source, PortIndex target, Sl sl) {
      target_ = target;
      lid_ = fabric_.port(target).info.lid;
      ++report_.pairs;
      const Verdict verdict = walk(source, sl, true);
      if (verdict.trouble == Trouble::none) return;
      ++report_.unreachable_pairs;
      if (report_.unreachable.size() < CheckReport::most_listed)
        report_.unreachable.push_back(describe(source, sl, verdict));
    };
    std::map<Lid, PortIndex> owners;
    for (const PortIndex port : island.end_ports) owners[fabric_.port(port).info.lid] = port;
    owners.erase(no_lid);
    for (const PortIndex host : island.end_ports) {
      const DevicePort& port = fabric_.port(host);
      const auto sm = owners.find(port.info.master_sm_lid);
      if (!is_host(host) || sm == owners.end() || sm->second == host) continue;
      check_way(host, sm->second, port.info.master_sm_sl);
      check_way(sm->second, host, port.sl_from_sa.value_or(Sl{port.info.master_sm_sl}));
    }
  }

  void check_pairs(const Sources& sources, bool for_loops) {
    const PortIndex source = sources.front() == target_ ? sources.back() : sources.front();
    const std::size_t pairs = pairs_with_target(sources, target_);
    if (source == target_ || (pairs == 0 && !for_loops)) return;
    const unsigned sls = options_.path_sls ? options_.path_sls(source, lid_) : options_.sls;
    if (sls != 0) report_.pairs += pairs;
    bool counted = pairs == 0;
    for (unsigned rest = sls; rest != 0; rest &= rest - 1) {
      const auto sl = static_cast<Sl>(std::countr_zero(rest));
      const Verdict verdict = walk(source, sl, for_loops);
      if (verdict.trouble == Trouble::none || std::exchange(counted, true)) continue;
      report_.unreachable_pairs += pairs;
      if (report_.unreachable.size() < CheckReport::most_listed)
        report_.unreachable.push_back(describe(source, sl, verdict));
    }
  }

  /// Sends a packet over the link of `exit`, and names the channel that it takes.
  Verdict cross(PortIndex exit, PortNumber input, Sl sl, Channel& channel) const {
    const DevicePort& port = fabric_.port(exit);
    if (!port.is_active() || !fabric_.port(port.peer).is_active()) return {Trouble::inactive, exit};
    const auto vl = outgoing_vl(fabric_, exit, input, sl);
    if (!vl || raw(*vl) >= data_vls_of(fabric_.port(port.peer).info.operational_vls))
      return {Trouble::no_vl, exit};
    channel = {exit, *vl};
    return {};
  }

  /// One switch's part. `channel` stays empty if the packet goes no further.
  Verdict forward(PortIndex input, Sl sl, Channel& channel) const {
    const Device& device = fabric_.device_of(input);
    const PortNumber number = device.route(lid_);
    if (number > device.info.port_count) return {Trouble::no_route, input};
    if (number != 0) return cross(device.port(number), fabric_.port(input).number, sl, channel);
    return arrive(device.first_port);
  }

  Verdict arrive(PortIndex end_port) const {
    if (end_port != target_) return {Trouble::astray, end_port};
    return fabric_.port(end_port).is_active() ? Verdict{} : Verdict{Trouble::inactive, end_port};
  }

  Verdict walk(PortIndex source, Sl sl, bool for_loops) {
    Channel channel;
    Verdict verdict =
        is_host(source) ? cross(source, 0, sl, channel) : forward(source, sl, channel);
    std::vector<Memo>& memos = memos_[raw(sl)];
    memos.resize(fabric_.ports().size());
    trail_.clear();
    while (channel.port != no_port) {
      const PortIndex input = fabric_.port(channel.port).peer;
      if (fabric_.is_end_port(input)) {
        verdict = arrive(input);
        break;
      }
      Memo& memo = memos[input];
      const bool known = memo.lid == lid_ && memo.target == target_;
      if (!known) {
        // Until the walk ends, meeting this port again means that the packet circles.
        memo = {lid_, target_, {Trouble::circles, input}};
        trail_.push_back(&memo);
        verdict = forward(input, sl, memo.leaves_by);
      }
      if (for_loops && memo.leaves_by.port != no_port) graph_.add(channel, memo.leaves_by);
      if (known) verdict = memo.verdict;
      channel = known ? Channel{} : memo.leaves_by;
    }
    for (Memo* memo : trail_) memo->verdict = verdict;
    return verdict;
  }

  std::string describe(PortIndex source, Sl sl, const Verdict& verdict) const {
    static constexpr std::string_view causes[] = {"",
                                                  "the switch has no route, at",
                                                  "the link is not Active at",
                                                  "the SL has no operational VL at",
                                                  "the packet ends up at",
                                                  "the packet circles through"};
    return fmt::format("{} does not reach {} (LID {}) on SL {}: {} {}", fabric_.port_name(source),
                       fabric_.port_name(target_), lid_, sl, causes[raw(verdict.trouble)],
                       fabric_.port_name(verdict.where));
  }

  const Fabric& fabric_;
  const CheckOptions& options_;
  ChannelGraph& graph_;
  CheckReport& report_;
  PortIndex target_ = no_port;
  Lid lid_ = no_lid;
  std::array<std::vector<Memo>, sl_count> memos_;
  std::vector<Memo*> trail_;
};

}  // namespace

std::string CheckReport::to_string() const {
  std::string text;
  if (unreachable_pairs > 0) {
    text += fmt::format("{} of {} pairs are unreachable:\n  {}\n", unreachable_pairs, pairs,
                        fmt::join(unreachable, "\n  "));
  }
  if (!credit_loop.empty())
    text += fmt::format("there is a credit loop:\n  {}\n", fmt::join(credit_loop, "\n  "));
  if (unsound_trees > 0) {
    text += fmt::format("{} of {} multicast trees are unsound:\n  {}\n", unsound_trees,
                        receivers.size(), fmt::join(unsound, "\n  "));
  }
  return text;
}

CheckReport check(const Fabric& fabric, const CheckOptions& options) {
  const Island island = explore(fabric, options.seat == no_port ? fabric.seat() : options.seat);
  CheckReport report;
  ChannelGraph graph(fabric);
  UnicastCheck(fabric, options, graph, report).run(island);
  check_multicast(fabric, island.switches, options.multicast_sl, graph, report);
  for (const Channel channel : graph.find_cycle())
    report.credit_loop.push_back(
        fmt::format("{} VL {}", fabric.port_name(channel.port), channel.vl));
  return report;
}

}  // namespace weft::sim
