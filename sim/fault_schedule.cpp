#include "sim/fault_schedule.hpp"

namespace weft::sim {
namespace {

using std::chrono::milliseconds;

constexpr auto healable_kinds = [] {
  using enum FaultKind;
  return std::array{pull,  flap,  kill, reboot,    silence, slow, storm,
                    clone, split, lose, duplicate, reorder, delay};
}();

/// Draws faults with targets that exist.
class FaultSource {
 public:
  FaultSource(const Fabric& fabric, Chance& chance, std::span<const NodeIndex> spared)
      : chance_(chance) {
    for (const PortIndex port : fabric.port_indices()) {
      if (fabric.port(port).peer != no_port) cabled_.push_back(port);
    }
    for (const NodeIndex node : fabric.node_indices()) {
      const bool is_switch = fabric.device(node).is_switch();
      if (is_switch) switches_.push_back(node);
      if (std::ranges::find(spared, node) != spared.end()) continue;
      (is_switch ? exposed_switches_ : exposed_hosts_).push_back(node);
    }
  }

  /// None if the fabric has no target for this kind.
  std::optional<Fault> draw(FaultKind kind) {
    using enum FaultKind;
    Fault fault{kind};
    switch (kind) {
      case flap:
      case storm:
        fault.count = 1 + chance_.below(kind == flap ? 5 : 100);
        fault.time = milliseconds(1 + chance_.below(1000));
        if (kind == storm) fault.trap = static_cast<TrapNumber>(128 + chance_.below(4));
        [[fallthrough]];
      case pull:
      case plug: return with_ports(fault, 1);
      case cable: return with_ports(fault, 2);
      case clone: return with_nodes(fault, exposed_hosts_, 2);
      case split: return with_nodes(fault, switches_, 1 + chance_.below(switches_.size() / 2 + 1));
      case delay: fault.time = milliseconds(1 + chance_.below(600)); [[fallthrough]];
      case lose:
      case duplicate:
      case reorder: fault.fraction = chance_.pick({0.01, 0.05, 0.2}); return fault;
      case heal: return fault;
      case slow: fault.time = milliseconds(1 + chance_.below(150)); break;
      case describe: fault.text = fmt::format("renamed-{}", chance_.below(1000)); break;
      default: break;
    }
    // Hosts far outnumber switches, whose faults matter more.
    return with_nodes(fault, chance_.happens(0.75) ? exposed_switches_ : exposed_hosts_, 1);
  }

 private:
  std::vector<std::uint32_t> sample(std::vector<std::uint32_t>& all, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i)
      std::swap(all[i], all[i + chance_.below(all.size() - i)]);
    return {all.begin(), all.begin() + count};
  }
  std::optional<Fault> with_ports(Fault fault, std::size_t count) {
    if (cabled_.size() < count) return std::nullopt;
    fault.ports = sample(cabled_, count);
    return fault;
  }
  std::optional<Fault> with_nodes(Fault fault, std::vector<NodeIndex>& all, std::size_t count) {
    if (all.size() < count) return std::nullopt;
    fault.nodes = sample(all, count);
    return fault;
  }

  Chance& chance_;
  std::vector<PortIndex> cabled_;
  std::vector<NodeIndex> switches_;
  std::vector<NodeIndex> exposed_switches_;
  std::vector<NodeIndex> exposed_hosts_;
};

/// What ends one fault without ending the others.
std::optional<Fault> remedy(const Fault& fault) {
  using enum FaultKind;
  if (fault.kind == pull) return Fault{.kind = plug, .ports = fault.ports};
  if (fault.kind == kill || fault.kind == silence || fault.kind == slow)
    return Fault{.kind = revive, .nodes = fault.nodes};
  if (fault.fraction > 0) return Fault{fault.kind};
  return std::nullopt;
}

}  // namespace

std::vector<ScheduledFault> random_schedule(const Fabric& fabric, std::uint64_t seed,
                                            const ScheduleOptions& options) {
  Chance chance(seed);
  FaultSource source(fabric, chance, options.spared);
  const std::span<const FaultKind> kinds =
      options.kinds.empty() ? std::span<const FaultKind>(healable_kinds) : options.kinds;
  std::vector<ScheduledFault> schedule;
  Duration at{};
  for (unsigned i = 0; i < options.faults; ++i) {
    // Half of the faults strike while the SM is still dealing with the one before.
    at = i > 0 && chance.happens(0.5)
             ? std::min(at + chance.up_to(milliseconds(20)), options.length)
             : chance.up_to(options.length);
    const auto fault = source.draw(chance.pick(kinds));
    if (!fault) continue;
    schedule.push_back({at, *fault});
    if (const auto end = remedy(*fault); end && chance.happens(0.5))
      schedule.push_back({at + chance.up_to(options.length - at), *end});
  }
  schedule.push_back({options.length, Fault{FaultKind::heal}});
  std::ranges::stable_sort(schedule, {}, &ScheduledFault::at);
  return schedule;
}

void play(Simulator& simulator, std::span<const ScheduledFault> schedule) {
  for (const ScheduledFault& each : schedule)
    simulator.timeline().after(each.at,
                               [&simulator, fault = each.fault] { simulator.apply(fault); });
}

std::string to_string(const Fabric& fabric, std::span<const ScheduledFault> schedule) {
  std::string text;
  for (const auto& [at, fault] : schedule) {
    text += fmt::format("{:9.6f} s  {}\n", std::chrono::duration<double>(at).count(),
                        fmt::join(to_words(fabric, fault), " "));
  }
  return text;
}

}  // namespace weft::sim
