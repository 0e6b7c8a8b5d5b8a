// vib: InfiniBand adapters, switches and cables in software, below the real ib_core.
#pragma once

#undef pr_fmt
#define pr_fmt(text) "vib: " text

#include <linux/module.h>
#include <linux/version.h>
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>
#include <rdma/ib_smi.h>
#include <rdma/ib_verbs.h>

enum {
  ADAPTERS = 6,
  SWITCHES = 2,
  NODES = ADAPTERS + SWITCHES,
  SWITCH_PORTS = 8,
  LIDS = 1024,
  MLIDS = 512,
  FIRST_MLID = 0xc000,
  PERMISSIVE_LID = 0xffff,
  ADAPTER_PKEYS = 64,
  SWITCH_PKEYS = 32,
  GUIDS = 8,
  LARGEST_PAYLOAD = 4096,
};

/// The statuses with which an agent refuses a request.
enum {
  UNSUPPORTED = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB,
  INVALID = IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE,
};

/// What an agent has done with a MAD, in the terms of process_mad.
enum {
  PASSED_ON = IB_MAD_RESULT_SUCCESS,
  CONSUMED = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED,
  ANSWERED = IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY,
};

enum trap_number { LINK_CHANGED = 128, CAPABILITIES_CHANGED = 144, BAD_M_KEY = 256 };

/// Bits of SwitchInfo and PortInfo.
enum { PORT_STATE_CHANGE = 0x04, ENFORCES_INBOUND = 0x08, ENFORCES_OUTBOUND = 0x04 };

/// What the performance management agent reports. Data is counted in words of four bytes.
struct port_counters {
  u64 xmit_data, rcv_data, xmit_packets, rcv_packets;
  u64 link_downed, xmit_discards, xmit_constraint_errors, rcv_constraint_errors;
};

struct port {
  struct vib_node* node;
  struct port* peer;
  u8 number;
  bool cut, disabled;
  struct ib_port_info info;
  __be16 pkeys[ADAPTER_PKEYS];
  __be64 guids[GUIDS];
  u8 sl2vl[SWITCH_PORTS + 1][8];  ///< By input port; an adapter uses 0.
  u8 arbitration[4][64];
  struct port_counters counters;

  struct ib_smp trap;  ///< Repeated until it is repressed.
  bool trap_pending;
  u64 lease_end;  ///< In jiffies, or 0 while the M_Key's lease is not running out.
};

struct switch_info {
  __be16 lft_cap, random_cap, mft_cap, lft_top;
  u8 default_ports[3];
  u8 life_and_change;
  __be16 lids_per_port, enforcement_cap;
  u8 abilities, reserved;
  __be16 mft_top;
} __packed;

struct vib_node {
  char name[16];
  u64 guid;
  u8 port_count;
  bool is_switch, powered;
  bool has_enhanced_port0;
  bool is_virtual;  ///< Like a virtual function: it has no QP0, and always sends a GRH.
  struct port ports[SWITCH_PORTS + 1];

  struct switch_info switch_info;
  u8 lft[LIDS];
  __be16 mft[MLIDS];

  struct ib_device* device;  ///< Null while no events may be sent.
  struct list_head queue_pairs;
};

struct packet {
  u16 slid, dlid, pkey;
  u8 sl, hops;
  u32 source_qp, target_qp, qkey;
  bool has_grh;
  struct ib_grh grh;
  u32 length;
  void* payload;
};

/// The totals of the whole fabric, which /proc/vib shows.
// clang-format off
#define TOTALS(X)                                                                     \
  X(smp_sets) X(smp_refused) X(traps) X(represses) X(reregisters) X(lid_changes)      \
  X(leases_expired) X(rmpp_later_segments) X(rmpp_aborts) X(sa_refusals)              \
  X(lost_on_purpose) X(drop_link) X(drop_route) X(drop_vl) X(drop_mtu) X(drop_pkey)   \
  X(drop_qkey) X(drop_mkey) X(drop_no_receiver)
#define AS_FIELD(name) unsigned long name;
extern struct totals { TOTALS(AS_FIELD) } total;
// clang-format on

extern struct vib_node nodes[NODES];

/// The share of MADs that are lost as they are sent.
extern unsigned int loss_percent;

/// Whether adapters tell the kernel of a new SM LID. qib and hfi1 do; mlx4 and mlx5 do not.
extern unsigned int reports_sm_change;

/// One lock guards everything, since a packet crosses the whole fabric within post_send.
extern spinlock_t fabric_lock;

/// Holds the lock to the end of the block.
#define LOCK_FABRIC() unsigned long flags __attribute__((cleanup(unlock_fabric))) = lock_fabric()

static inline unsigned long lock_fabric(void) {
  unsigned long flags;
  spin_lock_irqsave(&fabric_lock, flags);
  return flags;
}

static inline void unlock_fabric(const unsigned long* flags) {
  spin_unlock_irqrestore(&fabric_lock, *flags);
}

/// The ports that have a LID: port 0 of a switch, or each port of an adapter.
#define for_each_end_port(each, node)                          \
  for (struct port* each = &(node)->ports[!(node)->is_switch]; \
       each <= &(node)->ports[(node)->is_switch ? 0 : (node)->port_count]; each++)

/// The port whose LID and keys apply to this one.
static inline struct port* end_port(struct port* port) {
  return port->node->is_switch ? &port->node->ports[0] : port;
}

static inline u16 lid_of(const struct port* port) { return be16_to_cpu(port->info.lid); }
static inline u8 lmc_of(const struct port* port) { return port->info.mkeyprot_resv_lmc & 7; }
static inline u8 state_of(const struct port* port) { return port->info.linkspeed_portstate & 15; }

static inline bool owns_lid(const struct port* port, u16 lid) {
  return lid_of(port) && lid >> lmc_of(port) == lid_of(port) >> lmc_of(port);
}

/// Of two ends, at least one must be a full member.
static inline bool pkeys_match(u16 a, u16 b) {
  return (a & 0x7fff) && !((a ^ b) & 0x7fff) && ((a | b) & 0x8000);
}

static inline void set_bits(u8* field, u8 mask, u8 value) {
  *field = (*field & ~mask) | (value & mask);
}

// topology.c

/// Takes a link down, and brings it to Init if both ends are able.
void retrain(struct port* port);
/// Adds an adapter to the kernel with no settings, or removes it. The caller holds no lock.
int power(struct vib_node* node, bool on);

// control.c

void control_open(void);
void control_close(void);

// forwarding.c

/// Carries a packet from an end port to wherever the SM's tables lead it.
void fabric_send(struct port* from, struct packet* packet);

// delay.c

/// How late the answers to SMPs come.
extern unsigned int delay_ms;
/// Whether the packet is held back, to be sent later.
bool delay_takes(struct port* from, const struct packet* packet);
void delay_start(void);
void delay_stop(void);

// sma.c

/// Puts a node in its state after power-on.
void sma_reset(struct vib_node* node);
/// Turns a request into its answer, in place.
int sma_process(struct port* arrival, struct ib_smp* smp);

// port_info.c

void port_reset(struct port* port);
void port_link_changed(struct port* port, bool up);
/// Gets or sets PortInfo, and returns the status of the answer.
int port_info(struct port* port, u8 arrival, struct ib_smp* smp, bool set);

// m_key.c

/// Whether an end port takes an SMP. A wrong key starts the lease, and the right one stops it.
bool m_key_admits(struct port* port, const struct ib_smp* smp);

// traps.c

/// Has an end port send a trap to its SM until it is repressed.
void trap_raise(struct port* port, enum trap_number number);
void traps_stop(void);

// pma.c

/// Turns a request for counters into its answer, in place.
int pma_process(struct vib_node* node, struct ib_pma_mad* mad);

// adapter.c

int adapter_register(struct vib_node* node, struct device* parent);
void adapter_unregister(struct vib_node* node);
struct vib_node* node_of(struct ib_device* device);
/// Tells the kernel of an event, unless the port is a switch's.
void adapter_event(const struct port* port, enum ib_event_type type);

// verbs.c

extern const struct ib_device_ops datagram_verbs;
/// Hands a packet to the queue pairs of a port that it is meant for.
void verbs_receive(struct port* port, const struct packet* packet);
