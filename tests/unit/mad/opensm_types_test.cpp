// What libibmad's field table lacks, against OpenSM's header. The two cannot share a source file.

#include <gtest/gtest.h>
#include <infiniband/iba/ib_types.h>

#include "core/fabric/mad/notice.hpp"
#include "core/fabric/mad/port_info.hpp"
#include "core/fabric/mad/smp.hpp"
#include "core/fabric/mad/tables.hpp"
#include "tests/unit/mad/random_bytes.hpp"

namespace weft {
namespace {

template <class T>
T theirs_from(const Bytes& bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

TEST(Layout, TrapDetails) {
  for_random_bytes([](Bytes& bytes) {
    const auto theirs = theirs_from<ib_mad_notice_attr_t>(bytes).data_details;
    const auto details = decode<Notice>(bytes).details;
    const auto error = decode<PortErrorDetails>(details);
    EXPECT_EQ(raw(error.lid.value()), cl_ntoh16(theirs.ntc_129_131.lid));
    EXPECT_EQ(error.port, theirs.ntc_129_131.port_num);
    const auto change = decode<LocalChangeDetails>(details);
    EXPECT_EQ(change.other_changes, theirs.ntc_144.local_changes & 1);
    EXPECT_EQ(change.change_flags, cl_ntoh16(theirs.ntc_144.change_flgs));
    EXPECT_EQ(change.capability_mask2, cl_ntoh16(theirs.ntc_144.cap_mask2));
  });
  EXPECT_EQ(LocalChangeDetails::description_changed,
            cl_ntoh16(TRAP_144_MASK_NODE_DESCRIPTION_CHANGE));
  EXPECT_EQ(LocalChangeDetails::sm_priority_changed, cl_ntoh16(TRAP_144_MASK_SM_PRIORITY_CHANGE));
}

TEST(Layout, QosTables) {
  for_random_bytes([](Bytes& bytes) {
    const auto map = theirs_from<ib_slvl_table_t>(bytes);
    for (std::uint8_t sl = 0; sl < sl_count; ++sl) {
      EXPECT_EQ(raw(decode<Sl2VlMap>(bytes)[Sl{sl}]), ib_slvl_table_get(&map, sl));
    }
    const auto table = theirs_from<ib_vl_arb_table_t>(bytes);
    const auto block = decode<VlArbBlock>(bytes);
    for (std::size_t i = 0; i < block.size(); ++i) {
      EXPECT_EQ(block[i], (VlArbEntry{Vl{table.vl_entry[i].vl}, table.vl_entry[i].weight}));
    }
  });
}

TEST(Constants, Capabilities) {
  using namespace capability;
  const std::pair<std::uint32_t, ib_net32_t> bits[] = {
      {is_sm, IB_PORT_CAP_IS_SM},
      {notice, IB_PORT_CAP_HAS_NOTICE},
      {trap, IB_PORT_CAP_HAS_TRAP},
      {sl_mapping, IB_PORT_CAP_HAS_SL_MAP},
      {sm_disabled, IB_PORT_CAP_SM_DISAB},
      {system_image_guid, IB_PORT_CAP_HAS_SYS_IMG_GUID},
      {extended_speeds, IB_PORT_CAP_HAS_EXT_SPEEDS},
      {mask2, IB_PORT_CAP_HAS_CAP_MASK2},
      {capability_mask_notice, IB_PORT_CAP_HAS_CAP_NTC},
      {client_reregistration, IB_PORT_CAP_HAS_CLIENT_REREG},
      {other_local_changes_notice, IB_PORT_CAP_HAS_OTHER_LOCAL_CHANGES_NTC},
      {multicast_top, IB_PORT_CAP_HAS_MCAST_FDB_TOP}};
  for (const auto& [ours, theirs] : bits) EXPECT_EQ(ours, cl_ntoh32(theirs));
  EXPECT_EQ(capability2::width_2x, cl_ntoh16(IB_PORT_CAP2_IS_LINK_WIDTH_2X_SUPPORTED));
  EXPECT_EQ(capability2::speed_hdr, cl_ntoh16(IB_PORT_CAP2_IS_LINK_SPEED_HDR_SUPPORTED));
}

TEST(Constants, Attributes) {
  using enum SmpAttribute;
  const std::pair<SmpAttribute, ib_net16_t> numbers[] = {
      {notice, IB_MAD_ATTR_NOTICE},
      {node_description, IB_MAD_ATTR_NODE_DESC},
      {node_info, IB_MAD_ATTR_NODE_INFO},
      {switch_info, IB_MAD_ATTR_SWITCH_INFO},
      {guid_info, IB_MAD_ATTR_GUID_INFO},
      {port_info, IB_MAD_ATTR_PORT_INFO},
      {pkey_table, IB_MAD_ATTR_P_KEY_TABLE},
      {sl2vl_table, IB_MAD_ATTR_SLVL_TABLE},
      {vl_arbitration, IB_MAD_ATTR_VL_ARBITRATION},
      {linear_forwarding, IB_MAD_ATTR_LIN_FWD_TBL},
      {random_forwarding, IB_MAD_ATTR_RND_FWD_TBL},
      {multicast_forwarding, IB_MAD_ATTR_MCAST_FWD_TBL},
      {sm_info, IB_MAD_ATTR_SM_INFO},
      {vendor_diagnostics, IB_MAD_ATTR_VENDOR_DIAG},
      {led_info, IB_MAD_ATTR_LED_INFO},
      {mellanox_port_info, IB_MAD_ATTR_MLNX_EXTENDED_PORT_INFO}};
  for (const auto& [ours, theirs] : numbers) EXPECT_EQ(raw(ours), cl_ntoh16(theirs));
}

}  // namespace
}  // namespace weft
