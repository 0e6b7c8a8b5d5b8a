// Slow agents. Requests to QP0 wait here before they leave, so that their answers come late.
#include "vib.h"

unsigned int delay_ms;

struct delayed_smp {
  struct list_head link;
  u64 due;  ///< In nanoseconds.
  struct port* from;
  struct packet packet;
  struct ib_smp smp;
};

static LIST_HEAD(delayed_smps);
static struct hrtimer delay_timer;

static enum hrtimer_restart send_due_smps(struct hrtimer* timer) {
  LOCK_FABRIC();
  struct delayed_smp *first, *next;
  list_for_each_entry_safe(first, next, &delayed_smps, link) {
    if (first->due > ktime_get_ns()) {
      hrtimer_start(timer, first->due, HRTIMER_MODE_ABS_SOFT);
      break;
    }
    list_del(&first->link);
    fabric_send(first->from, &first->packet);
    kfree(first);
  }
  return HRTIMER_NORESTART;
}

bool delay_takes(struct port* from, const struct packet* packet) {
  const struct ib_smp* smp = packet->payload;
  if (!delay_ms || packet->target_qp != 0) return false;
  if (smp->method != IB_MGMT_METHOD_GET && smp->method != IB_MGMT_METHOD_SET) return false;
  struct delayed_smp* held = kmalloc(sizeof(*held), GFP_ATOMIC);
  if (!held) return false;
  *held = (struct delayed_smp){.due = ktime_get_ns() + delay_ms * NSEC_PER_MSEC,
                               .from = from,
                               .packet = *packet,
                               .smp = *smp};
  held->packet.payload = &held->smp;
  if (list_empty(&delayed_smps)) hrtimer_start(&delay_timer, held->due, HRTIMER_MODE_ABS_SOFT);
  list_add_tail(&held->link, &delayed_smps);
  return true;
}

void delay_start(void) {
  hrtimer_init(&delay_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
  delay_timer.function = send_due_smps;
}

void delay_stop(void) {
  struct delayed_smp *held, *next;
  hrtimer_cancel(&delay_timer);
  list_for_each_entry_safe(held, next, &delayed_smps, link) kfree(held);
}
