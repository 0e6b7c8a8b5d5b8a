#include "core/stages/partitions/tenants.hpp"

#include <algorithm>
#include <set>

namespace weft {
namespace {

Partition partition_of_tenant(const Tenant& tenant, bool qos) {
  Partition partition{
      .name = tenant.name, .pkey = tenant.pkey, .sl = qos ? tenant.sl : Sl{}, .is_run_time = true};
  partition.members.reserve(tenant.members.size());
  for (const auto& [guid, full, index0] : tenant.members) {
    partition.members.push_back(
        {PortSelector::guid, guid, full ? Membership::full : Membership::limited, index0});
  }
  if (!tenant.ipoib) return partition;
  DeclaredGroup& group = partition.groups.emplace_back(broadcast_group(tenant.pkey));
  group.mtu = tenant.mtu;
  group.rate = tenant.rate;
  group.sl = partition.sl;
  return partition;
}

}  // namespace

TenantRecords Tenants::merge(const TenantRecords& records) {
  TenantRecords taken;
  for (const auto& record : records) {
    auto& own = by_key_[record->pkey];
    if (own && *own >= *record) continue;
    own = record;
    latest_stamp_ = std::max(latest_stamp_, record->stamp);
    taken.push_back(record);
  }
  return taken;
}

TenantRecords Tenants::records() const {
  TenantRecords all;
  all.reserve(by_key_.size());
  for (const auto& [key, record] : by_key_) all.push_back(record);
  return all;
}

const Tenant* Tenants::find(PKey key) const {
  const auto found = by_key_.find(base_of(key));
  return found == by_key_.end() || found->second->is_deleted ? nullptr : found->second.get();
}

std::uint64_t Tenants::stamp_of(PKey key) const {
  const auto found = by_key_.find(base_of(key));
  return found == by_key_.end() ? 0 : found->second->stamp;
}

std::shared_ptr<const PartitionConfig> with_tenants(std::shared_ptr<const PartitionConfig> file,
                                                    std::shared_ptr<const Tenants> tenants,
                                                    bool qos) {
  if (!tenants || tenants->latest_stamp() == 0) return file;
  auto config = std::make_shared<PartitionConfig>(*file);
  std::set<PKey> taken;
  for (const Partition& partition : file->partitions) taken.insert(partition.pkey);
  const TenantRecords records = tenants->records();
  config->partitions.reserve(taken.size() + records.size());
  for (const auto& tenant : records) {
    if (!tenant->is_deleted && !taken.contains(tenant->pkey))
      config->partitions.push_back(partition_of_tenant(*tenant, qos));
  }
  config->tenants = std::move(tenants);
  return config;
}

void check_against_tenants(const PartitionConfig& file, const PartitionConfig& in_force,
                           Diagnostics& diagnostics) {
  if (!in_force.tenants) return;
  const Tenants& tenants = *in_force.tenants;
  std::map<std::string_view, const Tenant*> by_name;
  for (const auto& tenant : tenants.records()) {
    if (!tenant->is_deleted) by_name[tenant->name] = tenant.get();
  }
  for (const Partition& partition : file.partitions) {
    const Tenant* tenant = tenants.find(partition.pkey);
    const char* const what = tenant != nullptr ? "P_Key" : "name";
    if (tenant == nullptr && by_name.contains(partition.name)) tenant = by_name[partition.name];
    if (tenant == nullptr) continue;
    diagnostics.error(
        partition.where,
        fmt::format("the run-time partition {} ({}) has this {}", tenant->name, tenant->pkey, what),
        fmt::format("choose another {}, or run: weft partition delete {}", what, tenant->pkey));
  }
}

}  // namespace weft
