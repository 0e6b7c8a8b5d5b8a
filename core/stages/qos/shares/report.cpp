#include "core/stages/qos/shares/report.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "core/stages/qos/shares/solver.hpp"

namespace weft {
namespace {

std::vector<SlGrant> blank_grants(const std::optional<ShareRequest>& request,
                                  std::uint16_t in_use) {
  std::vector<SlGrant> grants;
  for (std::uint8_t number = 0; number < sl_count; ++number) {
    SlGrant grant{.sl = Sl{number}};
    if (request) {
      const auto share = std::ranges::find(request->shares, grant.sl, &SlPercent::sl);
      grant.low_latency = request->low_latency && request->low_latency->sl == grant.sl;
      if (share != request->shares.end()) grant.asked = share->percent;
      if (grant.low_latency) grant.asked = request->low_latency->percent;
    }
    if (number == 0 || grant.asked || (in_use >> number & 1) != 0) grants.push_back(grant);
  }
  return grants;
}

/// One port's tables, with the packet sizes that it may carry.
class PortJudge {
 public:
  PortJudge(const Arbitration* arbitration, const VlsBySl& vls, std::vector<Mtu> sizes,
            std::span<const SlGrant> all)
      : arbitration_(arbitration != nullptr ? *arbitration : Arbitration{.low = {{{Vl{0}, 1}}}}),
        vls_(vls),
        sizes_(std::move(sizes)),
        all_(all) {
    for (const SlGrant& grant : all) {
      busy_ |= vls[raw(grant.sl)];
      if (!grant.low_latency && (grant.asked || !all.front().asked)) calm_ |= vls[raw(grant.sl)];
    }
  }

  /// Widens the figures of `grant` by this port's. The text says what it fails to give, if any.
  std::string judge(SlGrant& grant) const {
    const VlBits own = vls_[raw(grant.sl)];
    double least = 1;
    double most = 0;
    for (const Mtu size : sizes_) {
      const double part =
          part_of_link(arbitration_, own, grant.low_latency ? busy_ : calm_ | own, size);
      least = std::min(least, part);
      most = std::max(most, part);
      grant.guaranteed = std::min(grant.guaranteed, part_of_link(arbitration_, own, busy_, size));
    }
    grant.least = std::min(grant.least, least);
    grant.most = std::max(grant.most, most);
    note_wait(grant);
    const std::optional<Sl> rival = note_company(grant);

    if (own == 0) return fmt::format("SL {} is dropped", grant.sl);
    if (most == 0) return fmt::format("SL {} gets no turn", grant.sl);
    if (!grant.asked) return {};
    if (rival) return fmt::format("SL {} has the same VL as SL {}", *rival, grant.sl);
    if (has_rival(grant)) return {};
    const double asked = *grant.asked / 100.0;
    const double worst = grant.low_latency || most - asked > asked - least ? most : least;
    if ((grant.low_latency ? worst - asked : std::abs(worst - asked)) <= share_tolerance) return {};
    return fmt::format("SL {} gets {:.1f}%, not {}{}%", grant.sl, 100 * worst,
                       grant.low_latency ? "at most " : "", *grant.asked);
  }

 private:
  bool meets(const SlGrant& a, const SlGrant& b) const {
    return a.sl != b.sl && (vls_[raw(a.sl)] & vls_[raw(b.sl)]) != 0;
  }
  bool has_rival(const SlGrant& grant) const {
    return std::ranges::any_of(
        all_, [&](const SlGrant& other) { return other.asked && meets(grant, other); });
  }

  /// The first earlier SL on its VLs for which a share is asked.
  std::optional<Sl> note_company(SlGrant& grant) const {
    std::optional<Sl> rival;
    for (const SlGrant& other : all_) {
      if (!meets(grant, other)) continue;
      grant.together_with |= 1U << raw(other.sl);
      if (!rival && other.asked && other.sl < grant.sl) rival = other.sl;
    }
    return rival;
  }

  void note_wait(SlGrant& grant) const {
    if (vls_[raw(grant.sl)] == 0) grant.wait.reset();
    for (unsigned rest = vls_[raw(grant.sl)]; rest != 0 && grant.wait; rest &= rest - 1) {
      const auto vl = static_cast<Vl>(std::countr_zero(rest));
      const auto wait = longest_wait(arbitration_, vl, busy_, sizes_.back());
      grant.wait = wait ? std::max(wait, grant.wait) : wait;
    }
  }

  Arbitration arbitration_;
  VlsBySl vls_;
  /// Ascending.
  std::vector<Mtu> sizes_;
  std::span<const SlGrant> all_;
  VlBits busy_ = 0;
  /// Without the low-latency SL and those that count as it.
  VlBits calm_ = 0;
};

class ShareReporter {
 public:
  ShareReporter(const Subnet& subnet, const QosTables& tables, const QosHooks& hooks,
                std::uint16_t in_use)
      : subnet_(subnet), tables_(tables), hooks_(hooks), in_use_(in_use) {}

  ShareReport make() && {
    std::vector<PortIndex> ports;
    for (const PortIndex port : subnet_.topology->port_indices()) {
      if (!tables_.enabled() || subnet_.usable_peer(port) == no_port) continue;
      ports.push_back(port);
      mtus_.insert(subnet_.parameters[port].mtu);
      is_programmed_ |= tables_.arbitration_state(port) != TableState::intended;
    }
    for (const PortIndex port : ports) add(port);
    return std::move(report_);
  }

 private:
  std::size_t group_of(PortClass port_class) {
    const auto found = std::ranges::find_if(report_.grants, [&](const ClassGrants& group) {
      return std::ranges::count(group.classes, port_class) != 0 ||
             tables_.shares(group.classes.front()) == tables_.shares(port_class);
    });
    const std::size_t index = found - report_.grants.begin();
    if (found == report_.grants.end())
      report_.grants.push_back({.sls = blank_grants(tables_.shares(port_class), in_use_)});
    auto& classes = report_.grants[index].classes;
    if (std::ranges::count(classes, port_class) == 0) {
      classes.push_back(port_class);
      std::ranges::sort(classes);
    }
    return index;
  }

  /// Why nobody knows what a port gives, if that is so.
  std::string_view doubt_about(PortIndex port) const {
    if (tables_.sl2vl_state(port) == TableState::refused) return "it has refused its SL2VL maps";
    if (tables_.arbitration_state(port) == TableState::refused)
      return "it has refused its arbitration tables";
    if (is_programmed_ && (tables_.sl2vl_state(port) == TableState::intended ||
                           tables_.arbitration_state(port) == TableState::intended))
      return "it has not acknowledged its tables";
    return {};
  }

  void add(PortIndex port) {
    const PortClass port_class = class_of(*subnet_.topology, port);
    const std::size_t index = group_of(port_class);
    ClassGrants& group = report_.grants[index];
    ++group.ports;
    if (const std::string_view doubt = doubt_about(port); !doubt.empty())
      return report_.shortfalls.push_back({port, std::string(doubt)});
    const PortParameters& parameters = subnet_.parameters[port];
    if (!tables_.takes_sl2vl(port) && parameters.data_vls > 1) {
      if (tables_.shares(port_class)) report_.shortfalls.push_back({port, "it takes no SL2VL map"});
      return;
    }
    const std::size_t inputs =
        tables_.depends_on_input(port) ? subnet_.topology->node_of(port).info.port_count + 1 : 1;
    const std::span maps(&tables_.sl2vl(port, 0), inputs);
    // Equal tables are stored once, so their addresses tell which have been judged.
    const auto [verdict, is_new] = verdicts_.try_emplace(
        {index, maps.data(), inputs, tables_.arbitration(port), parameters.mtu});
    if (is_new) {
      const PortJudge judge(tables_.arbitration(port), vls_by_sl(maps, hooks_),
                            {mtus_.begin(), mtus_.upper_bound(parameters.mtu)}, group.sls);
      for (SlGrant& grant : group.sls) {
        const std::string fault = judge.judge(grant);
        if (!fault.empty()) verdict->second += (verdict->second.empty() ? "" : "; ") + fault;
      }
    }
    if (!verdict->second.empty()) report_.shortfalls.push_back({port, verdict->second});
  }

  const Subnet& subnet_;
  const QosTables& tables_;
  const QosHooks& hooks_;
  std::uint16_t in_use_;
  /// False for tables that no device has been sent yet.
  bool is_programmed_ = false;
  std::set<Mtu> mtus_;
  std::map<std::tuple<std::size_t, const Sl2VlMap*, std::size_t, const Arbitration*, Mtu>,
           std::string>
      verdicts_;
  ShareReport report_;
};

}  // namespace

ShareReport report_shares(const Subnet& subnet, const QosTables& tables, const QosHooks& hooks,
                          std::uint16_t in_use) {
  return ShareReporter(subnet, tables, hooks, in_use).make();
}

}  // namespace weft
