#include "core/stages/policy/vl_checks.hpp"

#include <algorithm>
#include <set>

namespace weft {
namespace {

/// With this high limit, the low-priority table is served only while the high one is idle.
constexpr std::uint8_t unlimited = 255;

struct Hazard {
  std::string fate;
  std::string cause;
  std::string hint;
};

std::optional<Hazard> hazard_of(Vl vl, const Arbitration* arbitration) {
  if (vl == drop_vl) {
    return Hazard{"is dropped", "maps it to VL15",
                  "no path across that port gets this SL; map it to a data VL"};
  }
  if (arbitration == nullptr) return std::nullopt;
  const auto has_weight = [](const VlArbEntry& entry) { return entry.weight != 0; };
  const auto serves = [&](const VlArbEntry& entry) { return entry.vl == vl && has_weight(entry); };
  if (std::ranges::any_of(arbitration->high, serves)) return std::nullopt;
  if (std::ranges::none_of(arbitration->low, serves)) {
    return Hazard{"is starved", fmt::format("maps it to VL{}, which has no arbitration weight", vl),
                  fmt::format("give VL{} a weight in vlarb_low or vlarb_high, within the entries "
                              "that the port holds",
                              vl)};
  }
  if (arbitration->high_limit != unlimited || std::ranges::none_of(arbitration->high, has_weight))
    return std::nullopt;
  return Hazard{"can be starved",
                fmt::format("maps it to VL{}, of low priority under a high limit of 255", vl),
                "a lower high_limit gives the low-priority table its turns"};
}

}  // namespace

SlUses find_sl_uses(const QosPolicy* policy, const PartitionConfig& partitions) {
  SlUses uses;
  const auto use = [&uses](std::optional<Sl> sl, const SourceLocation& where) {
    if (sl && !uses[raw(*sl)]) uses[raw(*sl)] = where;
  };
  std::optional<Sl> default_sl;
  if (policy != nullptr && policy->default_level) {
    const QosLevel& fallback = policy->levels[*policy->default_level];
    default_sl = fallback.sl;
    use(default_sl, fallback.where);
    for (const MatchRule& rule : policy->rules)
      use(policy->levels[rule.level].sl, policy->levels[rule.level].where);
  }
  for (const Partition& partition : partitions.partitions) {
    if (!default_sl) use(partition.sl, partition.where);
    for (const DeclaredGroup& group : partition.groups) use(group.sl, group.where);
  }
  return uses;
}

void check_vls(const SlUses& uses, const Topology& topology, const QosTables& tables,
               const std::function<std::string(PortIndex)>& name_port, Diagnostics& diagnostics) {
  SlUses unreported = uses;
  // Equal tables are stored once, so their addresses tell which have been looked at.
  std::set<std::pair<const Sl2VlMap*, const Arbitration*>> seen;
  const auto check = [&](PortIndex port, const Sl2VlMap& map) {
    if (!seen.emplace(&map, tables.arbitration(port)).second) return;
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      if (!unreported[sl]) continue;
      const auto hazard = hazard_of(map[Sl{sl}], tables.arbitration(port));
      if (!hazard) continue;
      diagnostics.warning(
          *std::exchange(unreported[sl], {}),
          fmt::format("SL {} {}: {} {}", sl, hazard->fate, name_port(port), hazard->cause),
          hazard->hint);
    }
  };
  for (const PortIndex port : topology.port_indices()) {
    if (!tables.takes_sl2vl(port)) continue;
    const unsigned last =
        tables.depends_on_input(port) ? topology.node_of(port).info.port_count : 0;
    for (unsigned input = 0; input <= last; ++input) check(port, tables.sl2vl(port, input));
  }
}

}  // namespace weft
