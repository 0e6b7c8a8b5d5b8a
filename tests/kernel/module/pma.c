// The performance management agent: PortCounters and PortCountersExtended.
#include "vib.h"

/// Counters stop at their highest value.
static u8 counter8(u64 value) { return min_t(u64, value, U8_MAX); }
static __be16 counter16(u64 value) { return cpu_to_be16(min_t(u64, value, U16_MAX)); }
static __be32 counter32(u64 value) { return cpu_to_be32(min_t(u64, value, U32_MAX)); }

/// A Set clears the counters whose bits it selects. These are in the order of the bits.
static void clear_selected(u64* const* counters, int count, __be16 selection) {
  for (int bit = 0; bit < count; bit++)
    if (counters[bit] && be16_to_cpu(selection) & BIT(bit)) *counters[bit] = 0;
}

static void port_counters(struct port_counters* own, struct ib_pma_portcounters* data, bool set) {
  u64* const by_bit[] = {[2] = &own->link_downed,
                         [6] = &own->xmit_discards,
                         [7] = &own->xmit_constraint_errors,
                         [8] = &own->rcv_constraint_errors,
                         [12] = &own->xmit_data,
                         [13] = &own->rcv_data,
                         [14] = &own->xmit_packets,
                         [15] = &own->rcv_packets};
  if (set) clear_selected(by_bit, ARRAY_SIZE(by_bit), data->counter_select);
  *data = (struct ib_pma_portcounters){
      .port_select = data->port_select,
      .counter_select = data->counter_select,
      .link_downed_counter = counter8(own->link_downed),
      .port_xmit_discards = counter16(own->xmit_discards),
      .port_xmit_constraint_errors = counter8(own->xmit_constraint_errors),
      .port_rcv_constraint_errors = counter8(own->rcv_constraint_errors),
      .port_xmit_data = counter32(own->xmit_data),
      .port_rcv_data = counter32(own->rcv_data),
      .port_xmit_packets = counter32(own->xmit_packets),
      .port_rcv_packets = counter32(own->rcv_packets),
  };
}

static void extended_counters(struct port_counters* own, struct ib_pma_portcounters_ext* data,
                              bool set) {
  u64* const by_bit[] = {&own->xmit_data, &own->rcv_data, &own->xmit_packets, &own->rcv_packets};
  if (set) clear_selected(by_bit, ARRAY_SIZE(by_bit), data->counter_select);
  *data = (struct ib_pma_portcounters_ext){
      .port_select = data->port_select,
      .counter_select = data->counter_select,
      .port_xmit_data = cpu_to_be64(own->xmit_data),
      .port_rcv_data = cpu_to_be64(own->rcv_data),
      .port_xmit_packets = cpu_to_be64(own->xmit_packets),
      .port_rcv_packets = cpu_to_be64(own->rcv_packets),
  };
}

/// Returns the status of the answer.
static int pma_answer(struct vib_node* node, struct ib_pma_mad* mad, bool set) {
  const __be16 attribute = mad->mad_hdr.attr_id;
  const u8 number = ((struct ib_pma_portcounters*)mad->data)->port_select;
  if (attribute == IB_PMA_CLASS_PORT_INFO) {
    const struct ib_class_port_info info = {.base_version = 1,
                                            .class_version = 1,
                                            .capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF};
    memcpy(mad->data, &info, sizeof(info));
    return 0;
  }
  if (attribute != IB_PMA_PORT_COUNTERS && attribute != IB_PMA_PORT_COUNTERS_EXT)
    return UNSUPPORTED;
  if (number > node->port_count || (!number && !node->has_enhanced_port0)) return INVALID;
  if (attribute == IB_PMA_PORT_COUNTERS)
    port_counters(&node->ports[number].counters, (void*)mad->data, set);
  else
    extended_counters(&node->ports[number].counters, (void*)mad->data, set);
  return 0;
}

int pma_process(struct vib_node* node, struct ib_pma_mad* mad) {
  struct ib_mad_hdr* header = &mad->mad_hdr;
  const bool set = header->method == IB_MGMT_METHOD_SET;
  if (header->mgmt_class != IB_MGMT_CLASS_PERF_MGMT) return PASSED_ON;
  if (!set && header->method != IB_MGMT_METHOD_GET) return PASSED_ON;
  header->status = cpu_to_be16(pma_answer(node, mad, set));
  header->method = IB_MGMT_METHOD_GET_RESP;
  return ANSWERED;
}
