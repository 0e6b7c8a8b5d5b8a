// The traps of end ports. Each port repeats its latest one until the SM represses it.
#include "vib.h"

enum { GENERIC = 0x80, URGENT = 1, SECURITY = 2, INFORMATIONAL = 4 };

struct notice {
  u8 type, producer[3];
  __be16 number, issuer, toggle;
  union {
    __be16 switch_lid;
    struct {
      __be16 reserved, lid, flags;
      __be32 mask;
    } __packed capabilities;
  };
} __packed;

static void send_traps(struct work_struct* work) {
  LOCK_FABRIC();
  for (struct vib_node* node = nodes; node < nodes + NODES; node++) {
    for_each_end_port(port, node) {
      struct packet packet = {.slid = lid_of(port),
                              .dlid = be16_to_cpu(port->info.sm_lid),
                              .length = sizeof(port->trap),
                              .payload = &port->trap};
      if (!port->trap_pending) continue;
      total.traps++;
      fabric_send(port, &packet);
      schedule_delayed_work(to_delayed_work(work), HZ / 4);
    }
  }
}

static DECLARE_DELAYED_WORK(trap_work, send_traps);

void trap_raise(struct port* port, enum trap_number number) {
  static u64 transaction;
  struct notice* notice = (void*)port->trap.data;
  if (!port->info.sm_lid) return;
  port->trap = (struct ib_smp){.base_version = 1,
                               .mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
                               .class_version = 1,
                               .method = IB_MGMT_METHOD_TRAP,
                               .tid = cpu_to_be64(++transaction),
                               .attr_id = IB_SMP_ATTR_NOTICE,
                               .mkey = port->info.mkey};
  notice->producer[2] = port->node->is_switch ? RDMA_NODE_IB_SWITCH : RDMA_NODE_IB_CA;
  notice->number = cpu_to_be16(number);
  notice->issuer = port->info.lid;
  switch (number) {
    case LINK_CHANGED:
      notice->type = GENERIC | URGENT;
      notice->switch_lid = port->info.lid;
      break;
    case CAPABILITIES_CHANGED:
      notice->type = GENERIC | INFORMATIONAL;
      notice->capabilities.lid = port->info.lid;
      notice->capabilities.mask = port->info.cap_mask;
      break;
    case BAD_M_KEY: notice->type = GENERIC | SECURITY; break;
  }
  port->trap_pending = true;
  mod_delayed_work(system_wq, &trap_work, 1);
}

void traps_stop(void) { cancel_delayed_work_sync(&trap_work); }
