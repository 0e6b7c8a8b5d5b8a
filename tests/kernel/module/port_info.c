// PortInfo: a port's state, what an SM may set in it, and the events that its host gets.
#include "vib.h"

enum {
  CLIENT_REREGISTER = 0x80,
  WIDTHS = IB_WIDTH_1X | IB_WIDTH_4X,
  SPEEDS = IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR,
  EIGHT_VLS = 4,
};

static void set_state(struct port* port, u8 state, u8 physical_state) {
  set_bits(&port->info.linkspeed_portstate, 0x0f, state);
  set_bits(&port->info.portphysstate_linkdown, 0xf0, physical_state << 4);
}

void port_reset(struct port* port) {
  const struct vib_node* node = port->node;
  const u32 capabilities = IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP |
                           (node->is_switch ? IB_PORT_MCAST_FDB_TOP_SUP
                                            : IB_PORT_CAP_MASK_NOTICE_SUP | IB_PORT_CLIENT_REG_SUP);
  port->info = (struct ib_port_info){
      .link_width_enabled = WIDTHS,
      .link_width_supported = WIDTHS,
      .link_width_active = IB_WIDTH_4X,
      .linkspeed_portstate = SPEEDS << 4 | IB_PORT_DOWN,
      .portphysstate_linkdown = IB_PORT_PHYS_STATE_POLLING << 4 | IB_PORT_PHYS_STATE_POLLING,
      .linkspeedactive_enabled = IB_SPEED_QDR << 4 | SPEEDS,
      .neighbormtu_mastersmsl = IB_MTU_256 << 4,
      .vlcap_inittype = EIGHT_VLS << 4,
      .vl_arb_high_cap = 8,
      .vl_arb_low_cap = 8,
      .inittypereply_mtucap = IB_MTU_4096,
      .operationalvl_pei_peo_fpi_fpo = 1 << 4,
  };
  if (port != end_port(port)) return;
  port->info.cap_mask = cpu_to_be32(capabilities);
  port->info.gid_prefix = cpu_to_be64(0xfe80000000000000);
  port->info.guid_cap = GUIDS;
  port->info.resv_resptimevalue = 16;
  if (node->is_switch)
    set_state(port, node->has_enhanced_port0 ? IB_PORT_INIT : IB_PORT_ACTIVE,
              IB_PORT_PHYS_STATE_LINK_UP);
}

void port_link_changed(struct port* port, bool up) {
  const u8 before = state_of(port);
  if (up)
    set_state(port, IB_PORT_INIT, IB_PORT_PHYS_STATE_LINK_UP);
  else
    set_state(port, IB_PORT_DOWN,
              port->disabled ? IB_PORT_PHYS_STATE_DISABLED : IB_PORT_PHYS_STATE_POLLING);
  if (before == state_of(port)) return;
  port->counters.link_downed += !up;
  if (before == IB_PORT_ACTIVE) adapter_event(port, IB_EVENT_PORT_ERR);
  if (port->node->is_switch) {
    port->node->switch_info.life_and_change |= PORT_STATE_CHANGE;
    trap_raise(end_port(port), LINK_CHANGED);
  }
}

/// The host hears of a new SM or a new prefix only if it is told to register again.
static void set_addresses(struct port* port, const struct ib_port_info* to) {
  struct ib_port_info* info = &port->info;
  if (info->lid != to->lid || lmc_of(port) != (to->mkeyprot_resv_lmc & 7)) {
    total.lid_changes += info->lid != 0;
    adapter_event(port, IB_EVENT_LID_CHANGE);
  }
  if (reports_sm_change && info->sm_lid != to->sm_lid) adapter_event(port, IB_EVENT_SM_CHANGE);
  if (to->clientrereg_resv_subnetto & CLIENT_REREGISTER) {
    total.reregisters++;
    adapter_event(port, IB_EVENT_CLIENT_REREGISTER);
  }
  info->mkey = to->mkey;
  info->mkey_lease_period = to->mkey_lease_period;
  if (!to->mkey_violations) info->mkey_violations = 0;
  info->gid_prefix = to->gid_prefix;
  info->lid = to->lid;
  info->sm_lid = to->sm_lid;
  set_bits(&info->mkeyprot_resv_lmc, 0xc7, to->mkeyprot_resv_lmc);
  set_bits(&info->neighbormtu_mastersmsl, 0x0f, to->neighbormtu_mastersmsl);
  set_bits(&info->clientrereg_resv_subnetto, 0x1f, to->clientrereg_resv_subnetto);
}

static bool link_is_valid(const struct port* port, const struct ib_port_info* to) {
  const u8 state = to->linkspeed_portstate & 15, mtu = to->neighbormtu_mastersmsl >> 4;
  const u8 widths = to->link_width_enabled, speeds = to->linkspeedactive_enabled & 15;
  // An SM may take a port down, from Init to Armed, or from Armed to Active.
  const bool may_enter =
      state <= IB_PORT_DOWN ||
      (state >= IB_PORT_ARMED && state <= IB_PORT_ACTIVE && state == state_of(port) + 1);
  return may_enter && (widths == 255 || !(widths & ~WIDTHS)) &&
         (speeds == 15 || !(speeds & ~SPEEDS)) && mtu >= IB_MTU_256 && mtu <= IB_MTU_4096 &&
         to->operationalvl_pei_peo_fpi_fpo >> 4 <= EIGHT_VLS &&
         to->portphysstate_linkdown >> 4 <= IB_PORT_PHYS_STATE_DISABLED;
}

/// In several fields, 0 means no change.
static void set_link(struct port* port, const struct ib_port_info* to) {
  struct ib_port_info* info = &port->info;
  const u8 speeds = to->linkspeedactive_enabled & 15, vls = to->operationalvl_pei_peo_fpi_fpo;
  if (to->link_width_enabled) info->link_width_enabled = to->link_width_enabled & WIDTHS;
  if (speeds) set_bits(&info->linkspeedactive_enabled, 0x0f, speeds & SPEEDS);
  if (vls >> 4) set_bits(&info->operationalvl_pei_peo_fpi_fpo, 0xf0, vls);
  if (port->node->is_switch)
    set_bits(&info->operationalvl_pei_peo_fpi_fpo, ENFORCES_INBOUND | ENFORCES_OUTBOUND, vls);
  set_bits(&info->neighbormtu_mastersmsl, 0xf0, to->neighbormtu_mastersmsl);
  info->vl_high_limit = to->vl_high_limit;
  info->vlstallcnt_hoqlife = to->vlstallcnt_hoqlife;
  info->localphyerrors_overrunerrors = to->localphyerrors_overrunerrors;
}

static void change_state(struct port* port, const struct ib_port_info* to) {
  const u8 state = to->linkspeed_portstate & 15, physical = to->portphysstate_linkdown >> 4;
  if (physical) port->disabled = physical == IB_PORT_PHYS_STATE_DISABLED;
  if (!physical && state != IB_PORT_DOWN) {
    if (state) set_state(port, state, IB_PORT_PHYS_STATE_LINK_UP);
    if (state == IB_PORT_ACTIVE) adapter_event(port, IB_EVENT_PORT_ACTIVE);
  } else if (port->number) {
    retrain(port);
  } else {
    set_state(port, IB_PORT_INIT, IB_PORT_PHYS_STATE_LINK_UP);
  }
}

static int set_port_info(struct port* port, const struct ib_port_info* to) {
  const bool is_end = port == end_port(port);
  const bool has_link = port->number || port->node->has_enhanced_port0;
  if (is_end && (be16_to_cpu(to->lid) >= FIRST_MLID || be16_to_cpu(to->sm_lid) >= FIRST_MLID))
    return INVALID;
  if (has_link) {
    if (!link_is_valid(port, to)) return INVALID;
    set_link(port, to);
    change_state(port, to);
  }
  if (is_end) set_addresses(port, to);
  return 0;
}

int port_info(struct port* port, u8 arrival, struct ib_smp* smp, bool set) {
  struct ib_port_info* data = (void*)smp->data;
  const int status = set ? set_port_info(port, data) : 0;
  *data = port->info;
  data->local_port_num = arrival;
  if (!set && smp->mkey != data->mkey && data->mkeyprot_resv_lmc >> 6) data->mkey = 0;
  return status;
}
