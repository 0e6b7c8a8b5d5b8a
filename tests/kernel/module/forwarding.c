// A packet's way through cables and switches, by the tables that the SM wrote.
#include <linux/prandom.h>
#include <rdma/ib_sa.h>

#include "vib.h"

enum { MOST_HOPS = 8, HEADER_BYTES = 32 };

static void arrive(struct port* in, struct packet* packet);

static bool is_data(const struct packet* packet) { return packet->target_qp != 0; }
static u32 words_in(const struct packet* packet) { return (HEADER_BYTES + packet->length) / 4; }

static bool admits_pkey(const struct port* port, u16 pkey) {
  for (int index = 0; index < SWITCH_PKEYS; index++)
    if (pkeys_match(be16_to_cpu(port->pkeys[index]), pkey)) return true;
  return false;
}

/// Only a switch's ports keep these bits.
static bool enforces(const struct port* port, u8 direction) {
  return port->info.operationalvl_pei_peo_fpi_fpo & direction;
}

/// The total to which a packet adds if it cannot leave by `out`. SMPs need only a trained link.
static unsigned long* obstacle(const struct port* out, u8 in, const struct packet* packet) {
  const u8 vls = (1 << (out->info.operationalvl_pei_peo_fpi_fpo >> 4)) / 2;
  const u8 vl = out->sl2vl[in][packet->sl / 2] >> (packet->sl % 2 ? 0 : 4) & 15;
  if (state_of(out) == IB_PORT_DOWN) return &total.drop_link;
  if (packet->hops >= MOST_HOPS) return &total.drop_route;
  if (!is_data(packet)) return NULL;
  if (state_of(out) != IB_PORT_ACTIVE || state_of(out->peer) < IB_PORT_ARMED)
    return &total.drop_link;
  if (vl >= vls) return &total.drop_vl;
  if (packet->length > 128 << (out->info.neighbormtu_mastersmsl >> 4)) return &total.drop_mtu;
  if (enforces(out, ENFORCES_OUTBOUND) && !admits_pkey(out, packet->pkey)) return &total.drop_pkey;
  return NULL;
}

/// Puts a packet on the cable of `out`.
static void transmit(struct port* out, u8 in, struct packet packet) {
  unsigned long* drops = obstacle(out, in, &packet);
  if (drops) {
    ++*drops;
    if (drops == &total.drop_pkey)
      out->counters.xmit_constraint_errors++;
    else
      out->counters.xmit_discards++;
    return;
  }
  packet.hops++;
  out->counters.xmit_packets++;
  out->counters.xmit_data += words_in(&packet);
  out->peer->counters.rcv_packets++;
  out->peer->counters.rcv_data += words_in(&packet);
  arrive(out->peer, &packet);
}

static void leave_by(struct vib_node* node, u8 out, u8 in, const struct packet* packet) {
  if (out >= 1 && out <= node->port_count)
    transmit(&node->ports[out], in, *packet);
  else
    total.drop_route++;
}

static void forward_by_lid(struct vib_node* node, u8 in, const struct packet* packet) {
  const u16 mft_top = be16_to_cpu(node->switch_info.mft_top);
  const u16 lid = packet->dlid;
  if (lid <= be16_to_cpu(node->switch_info.lft_top)) {
    leave_by(node, node->lft[lid], in, packet);
  } else if (lid >= FIRST_MLID && lid < FIRST_MLID + MLIDS && (!mft_top || lid <= mft_top)) {
    for (u8 out = 1; out <= SWITCH_PORTS; out++)
      if (out != in && be16_to_cpu(node->mft[lid - FIRST_MLID]) & BIT(out))
        leave_by(node, out, in, packet);
  } else {
    total.drop_route++;
  }
}

/// Knows only routes that are directed from end to end.
static void forward_directed(struct port* in, struct packet* packet) {
  struct ib_smp* smp = packet->payload;
  if (!smp->hop_ptr || smp->hop_ptr > smp->hop_cnt || smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS) {
    total.drop_route++;
  } else if (ib_get_smp_direction(smp)) {
    leave_by(in->node, smp->return_path[--smp->hop_ptr], in->number, packet);
  } else {
    smp->return_path[smp->hop_ptr] = in->number;
    if (smp->hop_ptr < smp->hop_cnt)
      leave_by(in->node, smp->initial_path[++smp->hop_ptr], in->number, packet);
    else if (sma_process(in, smp) == ANSWERED)
      leave_by(in->node, in->number, 0, packet);
  }
}

/// A packet for a node whose agents no kernel serves: a switch, or QP0 of a virtual function.
static void answer_by_lid(struct port* in, struct packet* packet) {
  struct port* own = end_port(in);
  if (!is_data(packet)) {
    if (sma_process(in, packet->payload) != ANSWERED) return;
  } else if (state_of(own) != IB_PORT_ACTIVE) {
    total.drop_link++;
    return;
  } else if (!admits_pkey(own, packet->pkey)) {
    total.drop_pkey++;
    return;
  } else if (packet->target_qp != 1 || pma_process(in->node, packet->payload) != ANSWERED) {
    total.drop_no_receiver++;
    return;
  }
  swap(packet->slid, packet->dlid);
  swap(packet->source_qp, packet->target_qp);
  packet->hops = 0;
  fabric_send(own, packet);
}

static void arrive(struct port* in, struct packet* packet) {
  struct vib_node* node = in->node;
  if (!node->is_switch && (is_data(packet) || !node->is_virtual)) {
    verbs_receive(in, packet);
  } else if (!is_data(packet) && packet->dlid == PERMISSIVE_LID) {
    forward_directed(in, packet);
  } else if (is_data(packet) && enforces(in, ENFORCES_INBOUND) &&
             !admits_pkey(in, packet->pkey | 0x8000)) {
    total.drop_pkey++;
    in->counters.rcv_constraint_errors++;
  } else if (node->is_switch && !owns_lid(end_port(in), packet->dlid)) {
    forward_by_lid(node, in->number, packet);
  } else {
    answer_by_lid(in, packet);
  }
}

/// Counts the SA's packets, and writes them to the kernel's log with the first GID of their record.
static void watch_sa(const struct packet* packet, bool lost) {
  const struct ib_sa_mad* mad = packet->payload;
  const struct ib_mad_hdr* header = &mad->mad_hdr;
  const struct ib_rmpp_hdr* rmpp = &mad->rmpp_hdr;
  const u8 type = rmpp->rmpp_rtime_flags & IB_MGMT_RMPP_FLAG_ACTIVE ? rmpp->rmpp_type : 0;
  const u16 attribute = be16_to_cpu(header->attr_id);
  if (packet->target_qp != 1 || header->mgmt_class != IB_MGMT_CLASS_SUBN_ADM) return;
  total.rmpp_later_segments += type == IB_MGMT_RMPP_TYPE_DATA && be32_to_cpu(rmpp->seg_num) > 1;
  total.rmpp_aborts += type >= IB_MGMT_RMPP_TYPE_STOP;
  total.sa_refusals += header->status != 0;
  pr_info("SA from %u to %u method %02x attribute %04x status %04x tid %llx gid %pI6c%s\n",
          packet->slid, packet->dlid, header->method, attribute, be16_to_cpu(header->status),
          be64_to_cpu(header->tid), mad->data + (attribute == IB_SA_ATTR_PATH_REC ? 8 : 0),
          lost ? " lost" : "");
}

static bool is_lost(const struct packet* packet) {
  static struct rnd_state dice;
  if (!dice.s1) prandom_seed_state(&dice, 1);
  return loss_percent && packet->target_qp <= 1 && prandom_u32_state(&dice) % 100 < loss_percent;
}

void fabric_send(struct port* from, struct packet* packet) {
  const bool lost = is_lost(packet);
  watch_sa(packet, lost);
  if (lost) {
    total.lost_on_purpose++;
  } else if (from->node->is_switch) {
    forward_by_lid(from->node, 0, packet);
  } else if (owns_lid(from, packet->dlid)) {
    verbs_receive(from, packet);
  } else {
    if (packet->dlid >= FIRST_MLID && packet->dlid != PERMISSIVE_LID) verbs_receive(from, packet);
    transmit(from, 0, *packet);
  }
}
