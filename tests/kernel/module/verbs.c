// An adapter's kernel verbs for QP0, QP1 and unreliable datagrams.
#include "vib.h"

struct domain {
  struct ib_pd ib;
};

struct address {
  struct ib_ah ib;
  struct rdma_ah_attr to;
};

struct completions {
  struct ib_cq ib;
  struct list_head done;
  bool armed;
};

struct queue_pair {
  struct ib_qp ib;
  struct list_head link, receives, groups;
  enum ib_qp_state state;
  u32 qkey;
  u16 pkey_index;
};

/// A work request, which moves to a completion queue when it is done.
struct work_request {
  struct list_head link;
  struct ib_wc wc;
  struct ib_sge buffer;
};

struct group {
  struct list_head link;
  union ib_gid mgid;
};

#define cq_of(cq) container_of(cq, struct completions, ib)
#define qp_of(qp) container_of(qp, struct queue_pair, ib)
#define address_of(ah) (&container_of(ah, struct address, ib)->to)

/// The handlers of ib_mad and IPoIB only schedule work, so they may run under the lock.
static void finish(struct ib_cq* cq, struct work_request* request, enum ib_wc_status status) {
  request->wc.status = status;
  list_move_tail(&request->link, &cq_of(cq)->done);
  if (!cq_of(cq)->armed) return;
  cq_of(cq)->armed = false;
  cq->comp_handler(cq, cq->cq_context);
}

static struct work_request* new_request(struct ib_qp* qp, u64 id, enum ib_wc_opcode opcode) {
  struct work_request* request = kzalloc(sizeof(*request), GFP_ATOMIC);
  if (!request) return NULL;
  INIT_LIST_HEAD(&request->link);
  request->wc = (struct ib_wc){.wr_id = id, .opcode = opcode, .qp = qp, .port_num = qp->port};
  return request;
}

static void forget_requests(struct list_head* list, struct ib_qp* qp) {
  struct work_request *request, *next;
  list_for_each_entry_safe(request, next, list, link) {
    if (request->wc.qp != qp) continue;
    list_del(&request->link);
    kfree(request);
  }
}

static struct group* find_group(struct queue_pair* qp, const union ib_gid* mgid) {
  struct group* group;
  list_for_each_entry(group, &qp->groups, link) {
    if (!memcmp(&group->mgid, mgid, sizeof(*mgid))) return group;
  }
  return NULL;
}

/// QP0 checks no P_Key, QP1 takes any of the port's, and any other takes only its own.
static int accepted_pkey_index(const struct port* port, const struct queue_pair* qp, u16 pkey) {
  if (qp->ib.qp_num == 0) return 0;
  for (int index = 0; index < ADAPTER_PKEYS; index++)
    if ((qp->ib.qp_num == 1 || index == qp->pkey_index) &&
        pkeys_match(be16_to_cpu(port->pkeys[index]), pkey))
      return index;
  return -1;
}

static void deliver(struct port* port, struct queue_pair* qp, const struct packet* packet) {
  struct work_request* request = list_first_entry_or_null(&qp->receives, struct work_request, link);
  const int pkey_index = accepted_pkey_index(port, qp, packet->pkey);
  const u32 length = sizeof(packet->grh) + packet->length;
  if (pkey_index < 0) {
    total.drop_pkey++;
  } else if (qp->ib.qp_num && packet->qkey != qp->qkey) {
    total.drop_qkey++;
  } else if (!request || (qp->state != IB_QPS_RTR && qp->state != IB_QPS_RTS)) {
    total.drop_no_receiver++;
  } else if (length > request->buffer.length) {
    finish(qp->ib.recv_cq, request, IB_WC_LOC_LEN_ERR);
  } else {
    struct ib_grh* buffer = (void*)request->buffer.addr;
    *buffer = packet->grh;
    memcpy(buffer + 1, packet->payload, packet->length);
    request->wc.byte_len = length;
    request->wc.wc_flags = packet->has_grh ? IB_WC_GRH : 0;
    request->wc.src_qp = packet->source_qp;
    request->wc.slid = packet->slid;
    request->wc.sl = packet->sl;
    request->wc.pkey_index = pkey_index;
    request->wc.dlid_path_bits = packet->dlid & (BIT(lmc_of(port)) - 1);
    finish(qp->ib.recv_cq, request, IB_WC_SUCCESS);
  }
}

void verbs_receive(struct port* port, const struct packet* packet) {
  const bool directed = packet->dlid == PERMISSIVE_LID && packet->target_qp == 0;
  const bool multicast = packet->dlid >= FIRST_MLID && packet->has_grh;
  struct queue_pair* qp;
  if (!directed && !multicast && !owns_lid(port, packet->dlid)) {
    total.drop_route++;
    return;
  }
  list_for_each_entry(qp, &port->node->queue_pairs, link) {
    if (qp->ib.port != port->number) continue;
    if (multicast ? !!find_group(qp, &packet->grh.dgid) : qp->ib.qp_num == packet->target_qp)
      deliver(port, qp, packet);
  }
}

static struct ib_grh grh_for(const struct port* port, const struct ib_global_route* route) {
  return (struct ib_grh){
      .version_tclass_flow = cpu_to_be32(6 << 28 | route->traffic_class << 20 | route->flow_label),
      .next_hdr = 0x1b,
      .hop_limit = route->hop_limit,
      .sgid.global = {port->info.gid_prefix, port->guids[route->sgid_index % GUIDS]},
      .dgid = route->dgid,
  };
}

static void send_datagram(struct queue_pair* qp, const struct ib_ud_wr* wr) {
  static u8 payload[LARGEST_PAYLOAD] __aligned(8);
  const struct rdma_ah_attr* to = address_of(wr->ah);
  struct port* port = &node_of(qp->ib.device)->ports[qp->ib.port];
  const u16 pkey_index = qp->ib.qp_num == 1 ? wr->pkey_index : qp->pkey_index;
  struct packet packet = {
      .slid = lid_of(port) | (to->ib.src_path_bits & (BIT(lmc_of(port)) - 1)),
      .dlid = to->ib.dlid,
      .sl = to->sl & 15,
      .pkey = be16_to_cpu(port->pkeys[pkey_index % ADAPTER_PKEYS]),
      .source_qp = qp->ib.qp_num,
      .target_qp = wr->remote_qpn,
      .qkey = wr->remote_qkey & BIT(31) ? qp->qkey : wr->remote_qkey,
      .has_grh = to->ah_flags & IB_AH_GRH,
      .payload = payload,
  };
  if (packet.dlid == PERMISSIVE_LID) packet.slid = PERMISSIVE_LID;
  if (packet.has_grh) packet.grh = grh_for(port, &to->grh);
  for (int index = 0; index < wr->wr.num_sge; index++) {
    const struct ib_sge* part = &wr->wr.sg_list[index];
    if (packet.length + part->length > sizeof(payload)) {
      total.drop_mtu++;
      return;
    }
    memcpy(payload + packet.length, (void*)part->addr, part->length);
    packet.length += part->length;
  }
  if (!delay_takes(port, &packet)) fabric_send(port, &packet);
}

/// Every send is signalled, as ib_mad and IPoIB ask.
static int post_send(struct ib_qp* qp, const struct ib_send_wr* wr, const struct ib_send_wr** bad) {
  LOCK_FABRIC();
  const bool ready = qp_of(qp)->state == IB_QPS_RTS;
  for (; wr; wr = wr->next) {
    struct work_request* request = new_request(qp, wr->wr_id, IB_WC_SEND);
    if (!request) {
      *bad = wr;
      return -ENOMEM;
    }
    finish(qp->send_cq, request, ready ? IB_WC_SUCCESS : IB_WC_WR_FLUSH_ERR);
    if (ready) send_datagram(qp_of(qp), ud_wr(wr));
  }
  return 0;
}

static int post_recv(struct ib_qp* qp, const struct ib_recv_wr* wr, const struct ib_recv_wr** bad) {
  LOCK_FABRIC();
  for (; wr; wr = wr->next) {
    struct work_request* request = new_request(qp, wr->wr_id, IB_WC_RECV);
    if (!request) {
      *bad = wr;
      return -ENOMEM;
    }
    request->buffer = wr->sg_list[0];
    list_add_tail(&request->link, &qp_of(qp)->receives);
    if (qp_of(qp)->state == IB_QPS_ERR) finish(qp->recv_cq, request, IB_WC_WR_FLUSH_ERR);
  }
  return 0;
}

static int create_qp(struct ib_qp* qp, struct ib_qp_init_attr* attr, struct ib_udata* user) {
  static u32 last_number = 0x100;
  LOCK_FABRIC();
  if (qp->qp_type != IB_QPT_SMI && qp->qp_type != IB_QPT_GSI && qp->qp_type != IB_QPT_UD)
    return -EOPNOTSUPP;
  qp->qp_num = qp->qp_type == IB_QPT_UD ? ++last_number : qp->qp_type == IB_QPT_GSI;
  INIT_LIST_HEAD(&qp_of(qp)->receives);
  INIT_LIST_HEAD(&qp_of(qp)->groups);
  list_add_tail(&qp_of(qp)->link, &node_of(qp->device)->queue_pairs);
  return 0;
}

static void reset_qp(struct ib_qp* qp) {
  forget_requests(&qp_of(qp)->receives, qp);
  forget_requests(&cq_of(qp->send_cq)->done, qp);
  forget_requests(&cq_of(qp->recv_cq)->done, qp);
}

static int modify_qp(struct ib_qp* ib, struct ib_qp_attr* attr, int mask, struct ib_udata* user) {
  LOCK_FABRIC();
  struct queue_pair* qp = qp_of(ib);
  struct work_request *request, *next;
  if (mask & IB_QP_QKEY) qp->qkey = attr->qkey;
  if (mask & IB_QP_PKEY_INDEX) qp->pkey_index = attr->pkey_index;
  if (mask & IB_QP_STATE) qp->state = attr->qp_state;
  if (qp->state == IB_QPS_RESET) reset_qp(ib);
  if (qp->state != IB_QPS_ERR) return 0;
  list_for_each_entry_safe(request, next, &qp->receives, link) {
    finish(ib->recv_cq, request, IB_WC_WR_FLUSH_ERR);
  }
  return 0;
}

static int destroy_qp(struct ib_qp* qp, struct ib_udata* user) {
  LOCK_FABRIC();
  struct group *group, *next;
  list_del(&qp_of(qp)->link);
  reset_qp(qp);
  list_for_each_entry_safe(group, next, &qp_of(qp)->groups, link) kfree(group);
  return 0;
}

static int attach_mcast(struct ib_qp* qp, union ib_gid* mgid, u16 mlid) {
  LOCK_FABRIC();
  struct group* group = kmalloc(sizeof(*group), GFP_ATOMIC);
  if (!group) return -ENOMEM;
  group->mgid = *mgid;
  list_add(&group->link, &qp_of(qp)->groups);
  return 0;
}

/// A real adapter needs a firmware command for this. If it took no time, IPoIB would often join
/// again before ib_core had renewed the SA's address, since all hosts here share one CPU.
static int detach_mcast(struct ib_qp* qp, union ib_gid* mgid, u16 mlid) {
  usleep_range(500, 600);
  LOCK_FABRIC();
  struct group* group = find_group(qp_of(qp), mgid);
  if (!group) return -EINVAL;
  list_del(&group->link);
  kfree(group);
  return 0;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 11, 0)
typedef struct ib_udata cq_user_data;
#else
typedef struct uverbs_attr_bundle cq_user_data;
#endif

static int create_cq(struct ib_cq* cq, const struct ib_cq_init_attr* attr, cq_user_data* user) {
  INIT_LIST_HEAD(&cq_of(cq)->done);
  cq->cqe = attr->cqe;
  return 0;
}

static int poll_cq(struct ib_cq* cq, int most, struct ib_wc* wc) {
  LOCK_FABRIC();
  struct work_request *request, *next;
  int taken = 0;
  list_for_each_entry_safe(request, next, &cq_of(cq)->done, link) {
    if (taken == most) break;
    wc[taken++] = request->wc;
    list_del(&request->link);
    kfree(request);
  }
  return taken;
}

static int req_notify_cq(struct ib_cq* cq, enum ib_cq_notify_flags how) {
  LOCK_FABRIC();
  cq_of(cq)->armed = true;
  return (how & IB_CQ_REPORT_MISSED_EVENTS) && !list_empty(&cq_of(cq)->done);
}

static int create_ah(struct ib_ah* ah, struct rdma_ah_init_attr* attr, struct ib_udata* user) {
  *address_of(ah) = *attr->ah_attr;
  return 0;
}

/// ib_mad needs this to match an answer with its request.
static int query_ah(struct ib_ah* ah, struct rdma_ah_attr* attr) {
  *attr = *address_of(ah);
  attr->grh.sgid_attr = NULL;
  return 0;
}

// ib_core offers a device to ib_mad and IPoIB only if it has all of these.
static int keep_pd(struct ib_pd* pd, struct ib_udata* user) { return 0; }
static int destroy_ah(struct ib_ah* ah, u32 how) { return 0; }
static int destroy_cq(struct ib_cq* cq, struct ib_udata* user) { return 0; }
static int dereg_mr(struct ib_mr* mr, struct ib_udata* user) { return 0; }
static struct ib_mr* get_dma_mr(struct ib_pd* pd, int access) { return ERR_PTR(-EOPNOTSUPP); }

static struct ib_mr* reg_user_mr(struct ib_pd* pd, u64 start, u64 length, u64 address, int access,
                                 struct ib_udata* user) {
  return ERR_PTR(-EOPNOTSUPP);
}

const struct ib_device_ops datagram_verbs = {
    .alloc_pd = keep_pd,
    .attach_mcast = attach_mcast,
    .create_ah = create_ah,
    .create_cq = create_cq,
    .create_qp = create_qp,
    .dealloc_pd = keep_pd,
    .dereg_mr = dereg_mr,
    .destroy_ah = destroy_ah,
    .destroy_cq = destroy_cq,
    .destroy_qp = destroy_qp,
    .detach_mcast = detach_mcast,
    .get_dma_mr = get_dma_mr,
    .modify_qp = modify_qp,
    .poll_cq = poll_cq,
    .post_recv = post_recv,
    .post_send = post_send,
    .query_ah = query_ah,
    .reg_user_mr = reg_user_mr,
    .req_notify_cq = req_notify_cq,
    INIT_RDMA_OBJ_SIZE(ib_ah, address, ib),
    INIT_RDMA_OBJ_SIZE(ib_cq, completions, ib),
    INIT_RDMA_OBJ_SIZE(ib_pd, domain, ib),
    INIT_RDMA_OBJ_SIZE(ib_qp, queue_pair, ib),
};
