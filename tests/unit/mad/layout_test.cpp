// Our wire structs against a description that others wrote: libibmad's field table.

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include "core/fabric/mad/node_attributes.hpp"
#include "core/fabric/mad/notice.hpp"
#include "core/fabric/mad/port_info.hpp"
#include "core/fabric/mad/smp.hpp"
#include "tests/unit/mad/random_bytes.hpp"

namespace weft {
namespace {

/// A field of libibmad's, and what our struct holds for it.
struct Field {
  template <class T>
  Field(MAD_FIELDS name, T ours) : name(name) {
    if constexpr (requires { ours.value(); }) {
      value = static_cast<std::uint64_t>(ours.value());
      is_wide = sizeof(T) == 8;
    } else {
      value = static_cast<std::uint64_t>(ours);
    }
  }

  MAD_FIELDS name;
  std::uint64_t value = 0;
  bool is_wide = false;
};

template <class T>
void expect_layout(std::vector<Field> (*fields_of)(const T&)) {
  for_random_bytes([&](Bytes& bytes) {
    for (const auto& [name, value, is_wide] : fields_of(decode<T>(bytes))) {
      EXPECT_EQ(value, is_wide ? mad_get_field64(bytes.data(), 0, name)
                               : mad_get_field(bytes.data(), 0, name))
          << "field " << name << ' ' << mad_field_name(name);
    }
  });
}

TEST(Layout, SmpPacket) {
  expect_layout<SmpPacket>([](const SmpPacket& smp) -> std::vector<Field> {
    const MadHeader& header = smp.header;
    return {{IB_MAD_BASEVER_F, header.base_version},
            {IB_MAD_MGMTCLASS_F, header.management_class},
            {IB_MAD_CLASSVER_F, header.class_version},
            {IB_MAD_METHOD_F, raw(header.method) & 0x7f},
            {IB_MAD_RESPONSE_F, is_response(header.method)},
            {IB_MAD_STATUS_F, header.status},
            {IB_DRSMP_DIRECTION_F, (header.status & mad_status::returning) != 0},
            {IB_DRSMP_HOPPTR_F, header.hop_pointer},
            {IB_DRSMP_HOPCNT_F, header.hop_count},
            {IB_MAD_TRID_F, header.transaction_id},
            {IB_MAD_ATTRID_F, header.attribute},
            {IB_MAD_ATTRMOD_F, header.modifier},
            {IB_MAD_MKEY_F, smp.m_key},
            {IB_DRSMP_DRSLID_F, smp.directed_source},
            {IB_DRSMP_DRDLID_F, smp.directed_destination}};
  });
  EXPECT_EQ(offsetof(SmpPacket, data), IB_SMP_DATA_OFFS);
  for_random_bytes([](Bytes& bytes) {
    const auto smp = decode<SmpPacket>(bytes);
    for (const auto& [name, ours] :
         {std::pair{IB_DRSMP_PATH_F, smp.initial_path}, {IB_DRSMP_RPATH_F, smp.return_path}}) {
      SmpData theirs{};
      mad_get_array(bytes.data(), 0, name, theirs.data());
      EXPECT_EQ(ours, theirs) << name;
    }
  });
}

TEST(Layout, NodeInfo) {
  expect_layout<NodeInfo>([](const NodeInfo& info) -> std::vector<Field> {
    return {{IB_NODE_BASE_VERS_F, info.base_version},
            {IB_NODE_CLASS_VERS_F, info.class_version},
            {IB_NODE_TYPE_F, info.type},
            {IB_NODE_NPORTS_F, info.port_count},
            {IB_NODE_SYSTEM_GUID_F, info.system_image_guid},
            {IB_NODE_GUID_F, info.node_guid},
            {IB_NODE_PORT_GUID_F, info.port_guid},
            {IB_NODE_PARTITION_CAP_F, info.partition_capacity},
            {IB_NODE_DEVID_F, info.device_id},
            {IB_NODE_REVISION_F, info.revision},
            {IB_NODE_LOCAL_PORT_F, info.local_port},
            {IB_NODE_VENDORID_F, info.vendor_id}};
  });
}

TEST(Layout, SwitchInfo) {
  expect_layout<SwitchInfo>([](const SwitchInfo& info) -> std::vector<Field> {
    return {{IB_SW_LINEAR_FDB_CAP_F, info.linear_capacity},
            {IB_SW_RANDOM_FDB_CAP_F, info.random_capacity},
            {IB_SW_MCAST_FDB_CAP_F, info.multicast_capacity},
            {IB_SW_LINEAR_FDB_TOP_F, info.linear_top},
            {IB_SW_DEF_PORT_F, info.default_port},
            {IB_SW_DEF_MCAST_PRIM_F, info.default_multicast_primary_port},
            {IB_SW_DEF_MCAST_NOT_PRIM_F, info.default_multicast_other_port},
            {IB_SW_LIFE_TIME_F, info.lifetime},
            {IB_SW_STATE_CHANGE_F, info.port_state_change},
            {IB_SW_OPT_SLTOVL_MAPPING_F, info.optimized_sl2vl},
            {IB_SW_LIDS_PER_PORT_F, info.lids_per_port},
            {IB_SW_PARTITION_ENFORCE_CAP_F, info.partition_enforcement_capacity},
            {IB_SW_PARTITION_ENF_INB_F, info.can_enforce_inbound},
            {IB_SW_PARTITION_ENF_OUTB_F, info.can_enforce_outbound},
            {IB_SW_FILTER_RAW_INB_F, info.can_filter_raw_inbound},
            {IB_SW_FILTER_RAW_OUTB_F, info.can_filter_raw_outbound},
            {IB_SW_ENHANCED_PORT0_F, info.enhanced_port0},
            {IB_SW_MCAST_FDB_TOP_F, info.multicast_top}};
  });
}

TEST(Layout, PortInfo) {
  expect_layout<PortInfo>([](const PortInfo& info) -> std::vector<Field> {
    return {{IB_PORT_MKEY_F, info.m_key},
            {IB_PORT_GID_PREFIX_F, info.gid_prefix},
            {IB_PORT_LID_F, info.lid},
            {IB_PORT_SMLID_F, info.master_sm_lid},
            {IB_PORT_CAPMASK_F, info.capability_mask},
            {IB_PORT_DIAG_F, info.diagnostic_code},
            {IB_PORT_MKEY_LEASE_F, info.m_key_lease_period},
            {IB_PORT_LOCAL_PORT_F, info.local_port},
            {IB_PORT_LINK_WIDTH_ENABLED_F, info.width_enabled},
            {IB_PORT_LINK_WIDTH_SUPPORTED_F, info.width_supported},
            {IB_PORT_LINK_WIDTH_ACTIVE_F, info.width_active},
            {IB_PORT_LINK_SPEED_SUPPORTED_F, info.speed_supported},
            {IB_PORT_STATE_F, info.state},
            {IB_PORT_PHYS_STATE_F, info.physical_state},
            {IB_PORT_LINK_DOWN_DEF_F, info.link_down_default_state},
            {IB_PORT_MKEY_PROT_BITS_F, info.m_key_protection},
            {IB_PORT_LMC_F, info.lmc},
            {IB_PORT_LINK_SPEED_ACTIVE_F, info.speed_active},
            {IB_PORT_LINK_SPEED_ENABLED_F, info.speed_enabled},
            {IB_PORT_NEIGHBOR_MTU_F, info.neighbor_mtu},
            {IB_PORT_SMSL_F, info.master_sm_sl},
            {IB_PORT_VL_CAP_F, info.vl_capacity},
            {IB_PORT_INIT_TYPE_F, info.init_type},
            {IB_PORT_VL_HIGH_LIMIT_F, info.vl_high_limit},
            {IB_PORT_VL_ARBITRATION_HIGH_CAP_F, info.arbitration_high_capacity},
            {IB_PORT_VL_ARBITRATION_LOW_CAP_F, info.arbitration_low_capacity},
            {IB_PORT_INIT_TYPE_REPLY_F, info.init_type_reply},
            {IB_PORT_MTU_CAP_F, info.mtu_capacity},
            {IB_PORT_VL_STALL_COUNT_F, info.vl_stall_count},
            {IB_PORT_HOQ_LIFE_F, info.hoq_life},
            {IB_PORT_OPER_VLS_F, info.operational_vls},
            {IB_PORT_PART_EN_INB_F, info.enforce_inbound},
            {IB_PORT_PART_EN_OUTB_F, info.enforce_outbound},
            {IB_PORT_FILTER_RAW_INB_F, info.filter_raw_inbound},
            {IB_PORT_FILTER_RAW_OUTB_F, info.filter_raw_outbound},
            {IB_PORT_MKEY_VIOL_F, info.m_key_violations},
            {IB_PORT_PKEY_VIOL_F, info.p_key_violations},
            {IB_PORT_QKEY_VIOL_F, info.q_key_violations},
            {IB_PORT_GUID_CAP_F, info.guid_capacity},
            {IB_PORT_CLIENT_REREG_F, info.client_reregister},
            {IB_PORT_MCAST_PKEY_SUPR_ENAB_F, info.multicast_pkey_trap_suppression},
            {IB_PORT_SUBN_TIMEOUT_F, info.subnet_timeout},
            {IB_PORT_RESP_TIME_VAL_F, info.response_time},
            {IB_PORT_LOCAL_PHYS_ERR_F, info.local_phy_errors},
            {IB_PORT_OVERRUN_ERR_F, info.overrun_errors},
            {IB_PORT_MAX_CREDIT_HINT_F, info.max_credit_hint},
            {IB_PORT_LINK_ROUND_TRIP_F, info.round_trip_latency},
            {IB_PORT_CAPMASK2_F, info.capability_mask2},
            {IB_PORT_LINK_SPEED_EXT_ACTIVE_F, info.extended_speed_active},
            {IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, info.extended_speed_supported},
            {IB_PORT_LINK_SPEED_EXT_ENABLED_F, info.extended_speed_enabled}};
  });
}

TEST(Layout, SmInfo) {
  expect_layout<SmInfo>([](const SmInfo& info) -> std::vector<Field> {
    return {{IB_SMINFO_GUID_F, info.guid},
            {IB_SMINFO_KEY_F, info.sm_key},
            {IB_SMINFO_ACT_F, info.activity_count},
            {IB_SMINFO_PRIO_F, info.priority},
            {IB_SMINFO_STATE_F, info.state}};
  });
}

TEST(Layout, Notice) {
  expect_layout<Notice>([](const Notice& notice) -> std::vector<Field> {
    const auto change = decode<LocalChangeDetails>(notice.details);
    return {{IB_NOTICE_IS_GENERIC_F, notice.is_generic},
            {IB_NOTICE_TYPE_F, notice.type},
            {IB_NOTICE_PRODUCER_F, notice.producer},
            {IB_NOTICE_TRAP_NUMBER_F, notice.number},
            {IB_NOTICE_ISSUER_LID_F, notice.issuer},
            {IB_NOTICE_TOGGLE_F, notice.toggle_and_count >> 15},
            {IB_NOTICE_COUNT_F, notice.toggle_and_count & 0x7fff},
            {IB_NOTICE_DATA_LID_F, decode<LinkStateChangeDetails>(notice.details).lid},
            {IB_NOTICE_DATA_144_LID_F, change.lid},
            {IB_NOTICE_DATA_144_CAPMASK_F, change.capability_mask}};
  });
}

}  // namespace
}  // namespace weft
