#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/base/source_text.hpp"
#include "core/fabric/topology/rate.hpp"

namespace weft {

class Tenants;

/// How a port belongs to a partition. Without `allow_both_pkeys`, `both` means `full`.
enum class Membership : std::uint8_t { limited, full, both };

/// The end ports that an entry of a member list, or a node type of the QoS policy, stands for.
enum class PortSelector : std::uint8_t { guid, all, adapters, switches, routers, self };

/// Whether an end port is among those that a selector other than `guid` stands for.
bool selects(PortSelector selector, const Topology& topology, PortIndex end_port);

/// One entry of a partition's member list.
struct PartitionMember {
  PortSelector selector = PortSelector::guid;
  Guid guid{};
  Membership membership = Membership::limited;
  /// Whether the key goes to index 0 of these ports' tables.
  bool indx0 = false;
  /// Where the entry is in the file: see `PartitionConfig::locate`.
  std::uint32_t offset = 0;
};

/// A multicast group that exists without members: from an `mgid=` line, or from `ipoib`.
struct DeclaredGroup {
  /// With the scope and, for an IP group, the P_Key filled in.
  Gid mgid;
  /// With the membership bit.
  PKey pkey{};
  std::uint32_t qkey = 0;
  Mtu mtu = Mtu::bytes_2048;
  Rate rate = Rate::gbps_10;
  Sl sl{};
  std::uint8_t scope = 2;
  std::uint8_t traffic_class = 0;
  std::uint32_t flow_label = 0;
  /// Whether it is an IPoIB broadcast group.
  bool is_broadcast = false;
  SourceLocation where;
};

/// The Q_Key of IP groups that name none.
inline constexpr std::uint32_t ipoib_qkey = 0x0b1b;

/// The IPoIB broadcast group of a partition in one scope, with every flag at its default.
DeclaredGroup broadcast_group(PKey pkey, std::uint8_t scope = 2);

/// All definitions of one P_Key, merged.
struct Partition {
  std::string name;
  /// Without the membership bit.
  PKey pkey{};
  /// The SL of its paths, unless the QoS policy gives one. 0 with QoS off.
  Sl sl{};
  /// In the order of the file. Of two entries for one port, the later decides.
  std::vector<PartitionMember> members;
  std::vector<DeclaredGroup> groups;
  /// The definition that gave it its SL.
  SourceLocation where;
  /// It was made by `weft partition` or the API, and is in no file.
  bool is_run_time = false;
};

/// The partitions of a subnet, as `partitions.conf` declares them.
struct PartitionConfig {
  /// The default partition, then the others in the order of the file. No P_Key is there twice.
  std::vector<Partition> partitions;
  /// The file, if there was one.
  std::shared_ptr<const SourceText> source;
  /// Null unless `with_tenants` has added the run-time partitions.
  std::shared_ptr<const Tenants> tenants;

  /// The partition of a key, whatever its membership bit, or null. It scans them all.
  const Partition* find(PKey key) const;
  SourceLocation locate(const PartitionMember& member) const;
};

/// What holds without a partition file: `Default=0x7fff, ipoib : ALL=full;`.
std::shared_ptr<const PartitionConfig> default_partitions();

}  // namespace weft
