#include "core/stages/policy/qos_traps.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.hpp"
#include "core/stages/qos/shares/report.hpp"

namespace weft {
namespace {

/// Whether every port of `narrow` is in `wide`, as far as the names of their groups tell.
bool lists_all_of(const QosPolicy& policy, const GroupList& wide, const GroupList& narrow) {
  const auto has_all = [&](std::uint32_t group) {
    return std::ranges::count(policy.groups[group].node_types, PortSelector::all) != 0;
  };
  const auto is_listed = [&](std::uint32_t part) {
    return std::ranges::any_of(wide, [&](std::uint32_t whole) {
      // Each line of qos-ulps has a group of its own.
      const auto& guids = policy.groups[part].guids;
      const auto ends = [](const PortGroup::Guids& each) {
        return std::pair{each.range.first, each.range.last};
      };
      return whole == part ||
             (policy.groups[part].name.empty() &&
              std::ranges::equal(guids, policy.groups[whole].guids, {}, ends, ends));
    });
  };
  return wide.empty() || std::ranges::any_of(wide, has_all) ||
         (!narrow.empty() && std::ranges::all_of(narrow, is_listed));
}

class TrapFinder {
 public:
  TrapFinder(const QosSettings& settings, const KeyLines& lines, const SlUses& uses,
             const Subnet& subnet, const QosTables& tables,
             const std::function<std::string(PortIndex)>& name_port, Diagnostics& diagnostics)
      : settings_(settings),
        lines_(lines),
        uses_(uses),
        subnet_(subnet),
        tables_(tables),
        name_port_(name_port),
        diagnostics_(diagnostics) {}

  void check() {
    std::set<std::tuple<PortClass, const Sl2VlMap*, const Arbitration*, Mtu>> seen;
    bool has_shares = false;
    for (const PortIndex port : subnet_.topology->port_indices()) {
      if (subnet_.usable_peer(port) == no_port) continue;
      const PortClass port_class = class_of(*subnet_.topology, port);
      const Arbitration* arbitration = tables_.arbitration(port);
      const Mtu mtu = subnet_.parameters[port].mtu;
      if (!seen.emplace(port_class, &tables_.sl2vl(port, 0), arbitration, mtu).second) continue;
      if (tables_.shares(port_class)) {
        has_shares = true;
        check_unnamed_sls(port_class);
      } else if (arbitration != nullptr) {
        check_default_high(port_class, *arbitration);
        check_weights(port, "vlarb_high", arbitration->high);
        check_weights(port, "vlarb_low", arbitration->low);
        check_idle_sls(port, *arbitration);
      }
    }
    if (has_shares) check_shortfalls();
  }

 private:
  /// The key that sets this for a class: its own if that is in the file, else the common one.
  std::string key_of(PortClass port_class, std::string_view name) const {
    const QosKeys& own = settings_.classes[raw(port_class)];
    const bool is_own = name == "vlarb_high"  ? own.vlarb_high.has_value()
                        : name == "vlarb_low" ? own.vlarb_low.has_value()
                                              : own.shares.has_value();
    return fmt::format("{}{}", is_own ? key_prefix(port_class) : "qos_", name);
  }
  SourceLocation line_of(const std::string& key) const {
    const auto found = lines_.find(key);
    return found == lines_.end() ? SourceLocation{} : found->second;
  }
  /// True the first time for each subject.
  bool is_news(std::string subject) { return said_.insert(std::move(subject)).second; }

  void check_default_high(PortClass port_class, const Arbitration& arbitration) {
    const QosKeys& own = settings_.classes[raw(port_class)];
    if (own.vlarb_high || settings_.common.vlarb_high || arbitration.high.front().weight == 0)
      return;
    if (!own.vlarb_low && !settings_.common.vlarb_low) return;
    const std::string key = key_of(port_class, "vlarb_low");
    if (!is_news("default of " + key)) return;
    diagnostics_.warning(
        line_of(key),
        fmt::format("{} shares out at most half of a busy link: the default vlarb_high gives the "
                    "rest to VL0",
                    key),
        "set qos_vlarb_high 0:0, or ask for percentages with qos_shares");
  }

  void check_weights(PortIndex port, std::string_view name, const VlArbTable& table) {
    const Mtu mtu = subnet_.parameters[port].mtu;
    std::array<double, sl_count> weights{};
    double sum = 0;
    for (const VlArbEntry entry : table) {
      weights[raw(entry.vl) % sl_count] += entry.weight;
      sum += entry.weight;
    }
    for (std::uint8_t vl = 0; vl < raw(drop_vl) && sum > 0; ++vl) {
      const double sent = part_of_link({.low = table}, vl_bit(Vl{vl}), every_data_vl, mtu);
      if (std::abs(sent - weights[vl] / sum) <= 0.02) continue;
      const std::string key = key_of(class_of(*subnet_.topology, port), name);
      if (!is_news("weights of " + key)) return;
      return diagnostics_.warning(
          line_of(key),
          fmt::format("{} gives VL{} {:.0f}% of its weights but {:.0f}% of its packets at {}: an "
                      "entry sends whole packets, and one of {} bytes takes a weight of {}",
                      name, vl, 100 * weights[vl] / sum, 100 * sent, name_port_(port),
                      bytes_in(mtu), bytes_in(mtu) / 64),
          fmt::format("use multiples of {}, or ask for percentages with qos_shares",
                      bytes_in(mtu) / 64));
    }
  }

  /// SLs that paths are given have a warning of their own.
  void check_idle_sls(PortIndex port, const Arbitration& arbitration) {
    if (!tables_.takes_sl2vl(port)) return;
    std::vector<Sl> idle;
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      const VlBits vl = vl_bit(tables_.sl2vl(port, 0)[Sl{sl}]);
      if (!uses_[sl] && vl != 0 && part_of_link(arbitration, vl, vl, Mtu::bytes_4096) == 0)
        idle.push_back(Sl{sl});
    }
    if (idle.empty() || !is_news("idle SLs")) return;
    diagnostics_.warning(
        line_of(key_of(class_of(*subnet_.topology, port), "vlarb_low")),
        fmt::format(
            "SL {} {} no arbitration weight at {}; NCCL and UCX do not ask the SA, and hang "
            "if NCCL_IB_SL or UCX_IB_SL names such an SL",
            fmt::join(idle, ", "), idle.size() == 1 ? "has" : "have", name_port_(port)),
        "map SLs that are not in use to VL0 in sl2vl");
  }

  void check_unnamed_sls(PortClass port_class) {
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      if (!uses_[sl] || tables_.shares(port_class)->names(Sl{sl})) continue;
      if (!is_news(fmt::format("SL {}", sl))) continue;
      diagnostics_.warning(*uses_[sl],
                           fmt::format("{} does not name SL {}, so it counts as SL 0",
                                       key_of(port_class, "shares"), sl),
                           "give it a share");
    }
  }

  void check_shortfalls() {
    auto shortfalls = report_shares(subnet_, tables_, {}, 0).shortfalls;
    std::erase_if(shortfalls, [this](const Shortfall& each) {
      return !tables_.shares(class_of(*subnet_.topology, each.port));
    });
    if (shortfalls.empty()) return;
    const auto& [port, reason] = shortfalls.front();
    const std::string key = key_of(class_of(*subnet_.topology, port), "shares");
    diagnostics_.warning(line_of(key),
                         fmt::format("{} cannot give the shares asked for, such as {}: {}",
                                     counted(shortfalls.size(), "port"), name_port_(port), reason),
                         "`weft qos` lists them");
  }

  const QosSettings& settings_;
  const KeyLines& lines_;
  const SlUses& uses_;
  const Subnet& subnet_;
  const QosTables& tables_;
  const std::function<std::string(PortIndex)>& name_port_;
  Diagnostics& diagnostics_;
  std::set<std::string> said_;
};

}  // namespace

void check_directions(const QosPolicy& policy, Diagnostics& diagnostics) {
  if (!policy.default_level) return;
  const auto sl_of = [&](const MatchRule& rule) { return policy.levels[rule.level].sl; };
  for (const MatchRule& rule : policy.rules) {
    // A service is reached from one side only, and so is an SRP target.
    if (!sl_of(rule) || sl_of(rule) == policy.levels[*policy.default_level].sl ||
        !rule.service_ids.empty() || policy.levels[rule.level].name == "qos-ulps srp")
      continue;
    const auto leads_back = [&](const MatchRule& other) {
      return sl_of(other) == sl_of(rule) &&
             lists_all_of(policy, other.sources, rule.destinations) &&
             lists_all_of(policy, other.destinations, rule.sources);
    };
    if (leads_back(rule) || std::ranges::any_of(policy.rules, leads_back)) continue;
    return diagnostics.warning(
        rule.where,
        fmt::format("this rule gives SL {} in one direction only: connections that are opened from "
                    "the other end get another SL",
                    *sl_of(rule)),
        "add a rule with source and destination exchanged");
  }
}

void check_shares(const QosSettings& settings, const KeyLines& lines, const SlUses& uses,
                  const Subnet& subnet, const QosTables& tables,
                  const std::function<std::string(PortIndex)>& name_port,
                  Diagnostics& diagnostics) {
  TrapFinder(settings, lines, uses, subnet, tables, name_port, diagnostics).check();
}

}  // namespace weft
