#include "core/sweep/repartition.hpp"

#include <algorithm>
#include <set>

#include "core/stages/policy/compiled_policy.hpp"
#include "core/sweep/sweeper.hpp"

namespace weft {
namespace {

bool changes_enforcement(const Topology& topology, const PKeyTables& a, const PKeyTables& b) {
  return std::ranges::any_of(topology.port_indices(), [&](PortIndex port) {
    return a.enforces_inbound(port) != b.enforces_inbound(port) ||
           a.enforces_outbound(port) != b.enforces_outbound(port) ||
           a.capacity(port) != b.capacity(port);
  });
}

/// Hosts must then be told to join again.
bool redefines_group(const PKeyTables& before, const PKeyTables& after) {
  return std::ranges::any_of(after.config().partitions, [&](const Partition& partition) {
    const Partition* const old = before.partition(partition.pkey);
    if (old == nullptr || partition.groups.empty()) return false;
    // Its hosts may have made the broadcast group themselves.
    if (old->groups.empty()) return true;
    const DeclaredGroup& a = old->groups.front();
    const DeclaredGroup& b = partition.groups.front();
    return a.mtu != b.mtu || a.rate != b.rate || a.sl != b.sl;
  });
}

/// A scope of `qos-setup` may take the ports of a partition.
bool may_move_qos(const CompiledPolicy& before, const CompiledPolicy& after) {
  const auto goes_by_partition = [](const PortGroup& group) {
    return !group.pkeys.empty() || !group.partitions.empty();
  };
  return (!before.overrides().empty() || !after.overrides().empty()) &&
         std::ranges::any_of(after.policy().groups, goes_by_partition);
}

}  // namespace

std::span<const StageRow> repartition_table() {
  static const std::vector<StageRow> rows{
      {.name = "tenants", .output = "tenants", .actor = "tenants"},
      {.name = "repartition", .inputs = {"tenants"}, .output = "P_Keys", .actor = "addressing"},
      {.name = "forewarning", .inputs = {"P_Keys"}, .output = "forewarned SA", .actor = "sa"},
      {.name = "partitions",
       .inputs = {"forewarned SA"},
       .output = "P_Key tables",
       .actor = "addressing"},
      {.name = "groups", .inputs = {"P_Key tables"}, .output = "groups", .actor = "sa"},
      {.name = "publication", .inputs = {"groups"}, .output = "published view", .actor = "sweep"},
  };
  return rows;
}

StageResult repartitioned(const SubnetView& before, std::shared_ptr<const PKeyTables> pkeys,
                          const std::shared_ptr<const QosPolicy>& policy) {
  const Topology& topology = before.topology();
  const auto compiled =
      policy ? std::make_shared<const CompiledPolicy>(policy, topology, *pkeys) : nullptr;
  if (changes_enforcement(topology, *before.pkeys, *pkeys) ||
      redefines_group(*before.pkeys, *pkeys) ||
      (compiled && before.policy && may_move_qos(*before.policy, *compiled)))
    return {.failed = true};
  return {.output = [pkeys = std::move(pkeys), compiled](SweepData& data) {
    data.earlier_pkeys = std::exchange(data.view.pkeys, pkeys);
    data.view.policy = compiled;
  }};
}

std::optional<std::vector<PortIndex>> ports_to_rejoin(std::span<const Gid> redefined,
                                                      const SubnetView& view) {
  std::set<PKey> keys;
  for (const Gid mgid : redefined) {
    const Partition* const partition = view.pkeys->partition(static_cast<PKey>(mgid.high >> 16));
    if (partition == nullptr || !partition->is_run_time ||
        broadcast_group(partition->pkey).mgid != mgid)
      return std::nullopt;
    keys.insert(partition->pkey);
  }
  std::vector<PortIndex> ports;
  for (const PKey key : keys) {
    for (const PartitionMember& member : view.pkeys->partition(key)->members) {
      if (const PortIndex port = view.topology().find_end_port(member.guid); port != no_port)
        ports.push_back(port);
    }
  }
  return ports;
}

void Sweeper::tenants_changed(Instant now) {
  if (epoch_ == not_master) return;
  agenda_.add(Trigger::partitions, now);
  interrupt_full_audit(now);
}

bool Sweeper::begins_repartition(const SweepOrder& order, Instant now) {
  if (order.triggers != std::set{Trigger::partitions} || !view_ || view_->subnet != subnet_ ||
      topology_ != subnet_->topology || tables_ != Tables::programmed || distrusts_tables_)
    return false;
  current_ = {order, now};
  phase_ = SweepPhase::repartitioning;
  steps_.emplace_back(sweep_step::Repartition{++generation_, epoch_});
  SweepData data{.topology = topology_, .view = *view_};
  data.view.generation = generation_;
  data.owes_reregistration = settled_ != topology_;
  current_.pipeline.emplace(std::move(data), repartition_table());
  run_stages(now);
  return true;
}

/// A sweep does whatever is left.
void Sweeper::end_repartition(Instant now) {
  phase_ = SweepPhase::idle;
  const Current ended = std::exchange(current_, {});
  const SweepData& data = ended.pipeline->data();
  if (data.published && registered_view_ == view_) registered_view_ = data.published;
  if (data.published) view_ = data.published;
  if (data.published && data.report.failures.empty()) return;
  settled_.reset();
  ExplorationScope& scope = agenda_.add(Trigger::retry, now);
  for (const SmpFailure& failure : data.report.failures) scope.add_port(*topology_, failure.port);
}

}  // namespace weft
