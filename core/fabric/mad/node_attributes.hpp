#pragma once

#include "core/fabric/mad/wire.hpp"

namespace weft {

enum class NodeType : std::uint8_t { adapter = 1, switch_node = 2, router = 3 };

/// Anyone's bytes, padded with NULs but not always ended by one.
using NodeDescription = std::array<char, 64>;

struct NodeInfo {
  std::uint8_t base_version;
  std::uint8_t class_version;
  NodeType type;
  PortNumber port_count;
  Big<Guid> system_image_guid;
  Big<Guid> node_guid;
  Big<Guid> port_guid;
  Big<std::uint16_t> partition_capacity;
  Big<std::uint16_t> device_id;
  Big<std::uint32_t> revision;
  PortNumber local_port;  ///< The port by which the request came in.
  Big<std::uint32_t, 24> vendor_id;
};
static_assert(sizeof(NodeInfo) == 40);

struct SwitchInfo {
  Big<std::uint16_t> linear_capacity;
  Big<std::uint16_t> random_capacity;
  Big<std::uint16_t> multicast_capacity;
  Big<Lid> linear_top;
  PortNumber default_port;
  PortNumber default_multicast_primary_port;
  PortNumber default_multicast_other_port;
  std::uint8_t optimized_sl2vl : 2;    ///< Bit 0: the switch takes wildcard SL2VL Sets.
  std::uint8_t port_state_change : 1;  ///< Writing 1 clears it.
  std::uint8_t lifetime : 5;
  Big<std::uint16_t> lids_per_port;
  Big<std::uint16_t> partition_enforcement_capacity;
  std::uint8_t reserved_bits : 3;
  std::uint8_t enhanced_port0 : 1;
  std::uint8_t can_filter_raw_outbound : 1;
  std::uint8_t can_filter_raw_inbound : 1;
  std::uint8_t can_enforce_outbound : 1;
  std::uint8_t can_enforce_inbound : 1;
  std::uint8_t reserved;
  Big<Lid> multicast_top;
};
static_assert(sizeof(SwitchInfo) == 20);

enum class SmState : std::uint8_t { not_active = 0, discovering = 1, standby = 2, master = 3 };

/// The modifiers of an SMInfo Set.
enum class SmControl : std::uint32_t { handover = 1, acknowledge, disable, standby, discover };

struct SmInfo {
  Big<Guid> guid;
  Big<std::uint64_t> sm_key;
  Big<std::uint32_t> activity_count;
  SmState state : 4;
  std::uint8_t priority : 4;
};
static_assert(sizeof(SmInfo) == 21);

}  // namespace weft
