#pragma once

#include <map>

#include "core/stages/partitions/partition_config.hpp"

namespace weft {

/// A port of a run-time partition. It need not be in the fabric.
struct TenantMember {
  Guid guid{};
  bool full = true;
  /// Whether the key goes to index 0 of the port's table.
  bool index0 = false;

  auto operator<=>(const TenantMember&) const = default;
};

/// A partition that was made at run time, as one change has left it.
struct Tenant {
  /// Of two versions, the one with the higher stamp holds.
  std::uint64_t stamp = 0;
  PKey pkey{};
  /// Its record stays, or a member of the cluster that was away would bring it back.
  bool is_deleted = false;
  std::string name;
  bool ipoib = true;
  Mtu mtu = Mtu::bytes_2048;
  Rate rate = Rate::gbps_10;
  Sl sl{};
  /// In the order of their GUIDs.
  std::vector<TenantMember> members;

  auto operator<=>(const Tenant&) const = default;
};

using TenantRecords = std::vector<std::shared_ptr<const Tenant>>;

/// The latest version of every run-time partition. Copies that have merged the same records are
/// equal, in whatever order those came.
class Tenants {
 public:
  /// Takes the records that are later than its own, and returns them.
  TenantRecords merge(const TenantRecords& records);

  /// By P_Key, with those that are deleted.
  TenantRecords records() const;
  /// Null if there is none, or it is deleted.
  const Tenant* find(PKey key) const;
  /// 0 if the key has never been used.
  std::uint64_t stamp_of(PKey key) const;
  std::uint64_t latest_stamp() const { return latest_stamp_; }

 private:
  std::map<PKey, std::shared_ptr<const Tenant>> by_key_;
  std::uint64_t latest_stamp_ = 0;
};

/// The file's partitions, and then the run-time ones whose P_Keys the file leaves free.
std::shared_ptr<const PartitionConfig> with_tenants(std::shared_ptr<const PartitionConfig> file,
                                                    std::shared_ptr<const Tenants> tenants,
                                                    bool qos);

/// An error for each partition of the file that has the P_Key or the name of a run-time one.
void check_against_tenants(const PartitionConfig& file, const PartitionConfig& in_force,
                           Diagnostics& diagnostics);

}  // namespace weft
