// The subnet management agent of adapters and switches.
#include "vib.h"

enum { CAN_ENFORCE_PKEYS = 0xc0, ENHANCED_PORT0 = 0x08 };

void sma_reset(struct vib_node* node) {
  for (u8 number = !node->is_switch; number <= node->port_count; number++) {
    struct port* port = &node->ports[number];
    *port = (struct port){.node = node, .number = number, .peer = port->peer};
    port->pkeys[0] = cpu_to_be16(0xffff);
    port->guids[0] = cpu_to_be64(node->guid + number);
    port_reset(port);
  }
  memset(node->lft, 0xff, sizeof(node->lft));
  node->switch_info = (struct switch_info){
      .lft_cap = cpu_to_be16(LIDS),
      .mft_cap = cpu_to_be16(MLIDS),
      .enforcement_cap = cpu_to_be16(SWITCH_PKEYS),
      .abilities = CAN_ENFORCE_PKEYS | (node->has_enhanced_port0 ? ENHANCED_PORT0 : 0),
  };
}

static u16 pkey_capacity(const struct vib_node* node) {
  return node->is_switch ? SWITCH_PKEYS : ADAPTER_PKEYS;
}

static int node_info(struct port* arrival, struct ib_smp* smp) {
  const struct vib_node* node = arrival->node;
  const struct ib_node_info data = {
      .base_version = 1,
      .class_version = 1,
      .node_type = node->is_switch ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA,
      .num_ports = node->port_count,
      .sys_guid = cpu_to_be64(node->guid),
      .node_guid = cpu_to_be64(node->guid),
      .port_guid = end_port(arrival)->guids[0],
      .partition_cap = cpu_to_be16(pkey_capacity(node)),
      .local_port_num = arrival->number,
  };
  memcpy(smp->data, &data, sizeof(data));
  return 0;
}

static int switch_info(struct switch_info* info, struct ib_smp* smp, bool set) {
  const struct switch_info* to = (void*)smp->data;
  if (set && be16_to_cpu(to->lft_top) >= LIDS) return INVALID;
  if (set) {
    info->lft_top = to->lft_top;
    info->mft_top = to->mft_top;
    set_bits(&info->life_and_change, 0xf8, to->life_and_change);
    info->life_and_change &= ~(to->life_and_change & PORT_STATE_CHANGE);
  }
  memcpy(smp->data, info, sizeof(*info));
  return 0;
}

/// Reads or writes one block of a table of `size` bytes.
static int block(void* table, size_t size, u32 number, struct ib_smp* smp, bool set) {
  const size_t start = (size_t)number * IB_SMP_DATA_SIZE;
  const size_t length = min_t(size_t, size, IB_SMP_DATA_SIZE);
  if (start >= size) return INVALID;
  if (set) memcpy(table + start, smp->data, length);
  memcpy(smp->data, table + start, length);
  return 0;
}

/// The same, and tells the port's host if the block changes.
static int host_block(struct port* port, enum ib_event_type event, void* table, size_t size,
                      u32 number, struct ib_smp* smp, bool set) {
  if (number >= size / IB_SMP_DATA_SIZE) return INVALID;
  if (set && memcmp(table + number * IB_SMP_DATA_SIZE, smp->data, IB_SMP_DATA_SIZE))
    adapter_event(port, event);
  return block(table, size, number, smp, set);
}

/// The port that an SMP is about, or null. On an adapter, only PortInfo can name another port.
static struct port* addressed_port(struct port* arrival, const struct ib_smp* smp) {
  struct vib_node* node = arrival->node;
  const u32 modifier = be32_to_cpu(smp->attr_mod);
  const u8 number = smp->attr_id == IB_SMP_ATTR_PKEY_TABLE ? modifier >> 16 : modifier;
  if (!node->is_switch && (smp->attr_id != IB_SMP_ATTR_PORT_INFO || !number)) return arrival;
  return number <= node->port_count ? &node->ports[number] : NULL;
}

static int port_attribute(struct port* arrival, struct ib_smp* smp, bool set) {
  const u32 modifier = be32_to_cpu(smp->attr_mod);
  const u8 input = arrival->node->is_switch ? modifier >> 8 : 0;
  struct port* port = addressed_port(arrival, smp);
  if (!port) return INVALID;
  switch (smp->attr_id) {
    case IB_SMP_ATTR_PORT_INFO: return port_info(port, arrival->number, smp, set);
    case IB_SMP_ATTR_PKEY_TABLE:
      return host_block(port, IB_EVENT_PKEY_CHANGE, port->pkeys, 2 * pkey_capacity(port->node),
                        modifier & 0xffff, smp, set);
    case IB_SMP_ATTR_SL_TO_VL_TABLE:
      return input > SWITCH_PORTS ? INVALID : block(port->sl2vl[input], 8, 0, smp, set);
    default:
      if (!port->number && !port->node->has_enhanced_port0) return INVALID;
      return block(port->arbitration, sizeof(port->arbitration), (modifier >> 16) - 1, smp, set);
  }
}

/// Returns the status of the answer.
static int smp_answer(struct port* arrival, struct ib_smp* smp, bool set) {
  struct vib_node* node = arrival->node;
  struct port* own = end_port(arrival);
  const u32 modifier = be32_to_cpu(smp->attr_mod);
  if (!set) memset(smp->data, 0, sizeof(smp->data));
  switch (smp->attr_id) {
    case IB_SMP_ATTR_NODE_DESC:
      return set ? UNSUPPORTED : block(node->name, sizeof(node->name), 0, smp, false);
    case IB_SMP_ATTR_NODE_INFO: return set ? UNSUPPORTED : node_info(arrival, smp);
    case IB_SMP_ATTR_GUID_INFO:
      memcpy(smp->data, own->guids, sizeof(own->guids[0]));  // The first GUID is fixed.
      return host_block(own, IB_EVENT_GID_CHANGE, own->guids, sizeof(own->guids), modifier, smp,
                        set);
    case IB_SMP_ATTR_PORT_INFO:
    case IB_SMP_ATTR_PKEY_TABLE:
    case IB_SMP_ATTR_SL_TO_VL_TABLE:
    case IB_SMP_ATTR_VL_ARB_TABLE: return port_attribute(arrival, smp, set);
  }
  if (!node->is_switch) return UNSUPPORTED;
  switch (smp->attr_id) {
    case IB_SMP_ATTR_SWITCH_INFO: return switch_info(&node->switch_info, smp, set);
    case IB_SMP_ATTR_LINEAR_FORWARD_TABLE:
      return block(node->lft, sizeof(node->lft), modifier, smp, set);
    case IB_SMP_ATTR_MCAST_FORWARD_TABLE:
      return block(node->mft, sizeof(node->mft), modifier, smp, set);
  }
  return UNSUPPORTED;
}

int sma_process(struct port* arrival, struct ib_smp* smp) {
  struct port* own = end_port(arrival);
  const bool set = smp->method == IB_MGMT_METHOD_SET;
  const bool repress = smp->method == IB_MGMT_METHOD_TRAP_REPRESS;
  // Traps, answers and SMInfo are for an SM on this port.
  if (!set && !repress && smp->method != IB_MGMT_METHOD_GET) return PASSED_ON;
  if (smp->attr_id == IB_SMP_ATTR_SM_INFO) return PASSED_ON;
  if (!m_key_admits(own, smp)) return CONSUMED;
  if (repress) {
    total.represses++;
    own->trap_pending &= smp->tid != own->trap.tid;
    return CONSUMED;
  }
  total.smp_sets += set;
  smp->status = cpu_to_be16(smp_answer(arrival, smp, set));
  if (smp->status) {
    total.smp_refused++;
    pr_info("%s refuses %s of attribute %#x, modifier %#x, with %#x\n", arrival->node->name,
            set ? "Set" : "Get", be16_to_cpu(smp->attr_id), be32_to_cpu(smp->attr_mod),
            be16_to_cpu(smp->status));
  }
  smp->method = IB_MGMT_METHOD_GET_RESP;
  if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) smp->status |= IB_SMP_DIRECTION;
  return ANSWERED;
}
