// An adapter as ib_core sees it: its registration, its ports and its events.
#include "vib.h"

struct adapter {
  struct ib_device ib;
  struct vib_node* node;
};

struct vib_node* node_of(struct ib_device* device) {
  return container_of(device, struct adapter, ib)->node;
}

static struct port* port_of(struct ib_device* device, u32 number) {
  return &node_of(device)->ports[number];
}

void adapter_event(const struct port* port, enum ib_event_type type) {
  const struct ib_event event = {
      .device = port->node->device, .element.port_num = port->number, .event = type};
  if (!event.device) return;
  pr_info("%s/%u raises %s\n", port->node->name, port->number, ib_event_msg(type));
  ib_dispatch_event(&event);
}

static int process_mad(struct ib_device* device, int how, u32 number, const struct ib_wc* wc,
                       const struct ib_grh* grh, const struct ib_mad* in, struct ib_mad* out,
                       size_t* size, u16* pkey_index) {
  LOCK_FABRIC();
  *out = *in;
  if (in->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
      in->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
    return sma_process(port_of(device, number), (struct ib_smp*)out);
  return pma_process(node_of(device), (struct ib_pma_mad*)out);
}

/// ib_umad sets IsSM here while the issm device is open.
static int modify_port(struct ib_device* device, u32 number, int mask,
                       struct ib_port_modify* change) {
  LOCK_FABRIC();
  struct port* port = port_of(device, number);
  const __be32 before = port->info.cap_mask;
  port->info.cap_mask |= cpu_to_be32(change->set_port_cap_mask);
  port->info.cap_mask &= ~cpu_to_be32(change->clr_port_cap_mask);
  if (port->info.cap_mask != before) trap_raise(port, CAPABILITIES_CHANGED);
  return 0;
}

static int query_port(struct ib_device* device, u32 number, struct ib_port_attr* attr) {
  LOCK_FABRIC();
  const struct port* port = port_of(device, number);
  *attr = (struct ib_port_attr){
      .subnet_prefix = be64_to_cpu(port->info.gid_prefix),
      .state = state_of(port),
      .phys_state = port->info.portphysstate_linkdown >> 4,
      .max_mtu = IB_MTU_4096,
      .active_mtu = port->info.neighbormtu_mastersmsl >> 4,
      .gid_tbl_len = GUIDS,
      .pkey_tbl_len = ADAPTER_PKEYS,
      .port_cap_flags = be32_to_cpu(port->info.cap_mask),
      .max_msg_sz = LARGEST_PAYLOAD,
      .lid = lid_of(port),
      .lmc = lmc_of(port),
      .sm_lid = be16_to_cpu(port->info.sm_lid),
      .sm_sl = port->info.neighbormtu_mastersmsl & 15,
      .subnet_timeout = port->info.clientrereg_resv_subnetto & 31,
      .max_vl_num = port->info.vlcap_inittype >> 4,
      .active_width = IB_WIDTH_4X,
      .active_speed = IB_SPEED_QDR,
  };
  return 0;
}

static int query_gid(struct ib_device* device, u32 number, int index, union ib_gid* gid) {
  LOCK_FABRIC();
  gid->global.subnet_prefix = port_of(device, number)->info.gid_prefix;
  gid->global.interface_id = port_of(device, number)->guids[index];
  return 0;
}

static int query_pkey(struct ib_device* device, u32 number, u16 index, u16* pkey) {
  if (index >= ADAPTER_PKEYS) return -EINVAL;
  *pkey = be16_to_cpu(port_of(device, number)->pkeys[index]);
  return 0;
}

static int query_device(struct ib_device* device, struct ib_device_attr* attr,
                        struct ib_udata* user) {
  *attr = (struct ib_device_attr){
      .sys_image_guid = device->node_guid,
      .kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
      .max_qp_wr = 4096,
      .max_cqe = 65536,
      .max_send_sge = 2,
      .max_recv_sge = 1,
      .max_pkeys = ADAPTER_PKEYS,
  };
  return 0;
}

static int get_port_immutable(struct ib_device* device, u32 number,
                              struct ib_port_immutable* fixed) {
  fixed->pkey_tbl_len = ADAPTER_PKEYS;
  fixed->gid_tbl_len = GUIDS;
  fixed->max_mad_size = IB_MGMT_MAD_SIZE;
  fixed->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
  if (node_of(device)->is_virtual)
    fixed->core_cap_flags ^= RDMA_CORE_CAP_IB_SMI | RDMA_CORE_CAP_IB_GRH_REQUIRED;
  return 0;
}

static const struct ib_device_ops port_operations = {
    .owner = THIS_MODULE,
    .driver_id = RDMA_DRIVER_UNKNOWN,
    .get_port_immutable = get_port_immutable,
    .modify_port = modify_port,
    .process_mad = process_mad,
    .query_device = query_device,
    .query_gid = query_gid,
    .query_pkey = query_pkey,
    .query_port = query_port,
};

static void send_events_to(struct vib_node* node, struct ib_device* device) {
  LOCK_FABRIC();
  node->device = device;
}

int adapter_register(struct vib_node* node, struct device* parent) {
  struct adapter* adapter = ib_alloc_device(adapter, ib);
  if (!adapter) return -ENOMEM;
  adapter->node = node;
  adapter->ib.node_type = RDMA_NODE_IB_CA;
  adapter->ib.node_guid = cpu_to_be64(node->guid);
  adapter->ib.phys_port_cnt = node->port_count;
  adapter->ib.num_comp_vectors = 1;
  adapter->ib.dev.parent = parent;
  strscpy(adapter->ib.node_desc, node->name, sizeof(adapter->ib.node_desc));
  ib_set_device_ops(&adapter->ib, &port_operations);
  ib_set_device_ops(&adapter->ib, &datagram_verbs);
  // Without a DMA device, the addresses in work requests are kernel pointers.
  const int error = ib_register_device(&adapter->ib, node->name, NULL);
  if (error)
    ib_dealloc_device(&adapter->ib);
  else
    send_events_to(node, &adapter->ib);
  return error;
}

void adapter_unregister(struct vib_node* node) {
  struct ib_device* device = node->device;
  send_events_to(node, NULL);
  ib_unregister_device(device);
  ib_dealloc_device(device);
}
