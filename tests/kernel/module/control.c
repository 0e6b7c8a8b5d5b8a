// /proc/vib. Reading it gives the fabric's totals, and these commands may be written to it. Each
// goes into the kernel's log.
//
//   cut NODE [PORT], mend NODE [PORT]  pulls a cable, or puts it back; `mend` alone is a flap
//   unplug NODE, plug NODE             removes an adapter from the kernel, or adds it
//   lose PERCENT                       loses that share of the MADs that are sent
//   delay MILLISECONDS                 makes the answers to SMPs that late
//   sm_change 0|1                      whether a new SM LID raises IB_EVENT_SM_CHANGE
//   sm_lid NODE LID, subnet NODE ID    changes port 1's SM LID or prefix, and tells nobody
//   EVENT NODE [PORT]                  raises an event, such as client_reregister, or no_event
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "vib.h"

unsigned int loss_percent, reports_sm_change;

static const char* const event_names[] = {
    [IB_EVENT_PORT_ACTIVE] = "port_active", [IB_EVENT_PORT_ERR] = "port_err",
    [IB_EVENT_LID_CHANGE] = "lid_change",   [IB_EVENT_PKEY_CHANGE] = "pkey_change",
    [IB_EVENT_SM_CHANGE] = "sm_change",     [IB_EVENT_CLIENT_REREGISTER] = "client_reregister",
    [IB_EVENT_GID_CHANGE] = "gid_change",
};

static int obey_at_port(const char* verb, struct port* port) {
  if (!strcmp(verb, "cut") || !strcmp(verb, "mend")) {
    port->cut = !strcmp(verb, "cut");
    retrain(port);
    return 0;
  }
  if (!strcmp(verb, "no_event")) return 0;
  for (int type = 0; type < ARRAY_SIZE(event_names); type++) {
    if (!event_names[type] || strcmp(verb, event_names[type])) continue;
    adapter_event(port, type);
    return 0;
  }
  return -EINVAL;
}

static int obey_at_node(const char* verb, struct vib_node* node, u16 number) {
  LOCK_FABRIC();
  if (!strcmp(verb, "sm_lid"))
    node->ports[1].info.sm_lid = cpu_to_be16(number);
  else if (!strcmp(verb, "subnet"))
    node->ports[1].info.gid_prefix = cpu_to_be64(0xfe80000000000000 | number);
  else if (number <= node->port_count && node->ports[number].peer)
    return obey_at_port(verb, &node->ports[number]);
  else
    return -EINVAL;
  return 0;
}

static int obey(const char* line) {
  char verb[24], name[16];
  u16 number = 1;
  if (sscanf(line, "lose %u", &loss_percent) == 1) return 0;
  if (sscanf(line, "delay %u", &delay_ms) == 1) return 0;
  if (sscanf(line, "sm_change %u", &reports_sm_change) == 1) return 0;
  if (sscanf(line, "%23s %15s %hu", verb, name, &number) < 2) return -EINVAL;
  for (struct vib_node* node = nodes; node < nodes + NODES; node++) {
    if (strcmp(node->name, name)) continue;
    if (!strcmp(verb, "plug")) return power(node, true);
    if (!strcmp(verb, "unplug")) return power(node, false);
    return obey_at_node(verb, node, number);
  }
  return -ENODEV;
}

static ssize_t write_command(struct file* file, const char __user* text, size_t size, loff_t* at) {
  char line[64] = {};
  if (size >= sizeof(line) || copy_from_user(line, text, size)) return -EINVAL;
  pr_info("%s", line);
  return obey(line) ?: size;
}

static int show_totals(struct seq_file* out, void* unused) {
#define AS_LINE(name) seq_printf(out, #name " %lu\n", total.name);
  TOTALS(AS_LINE)
  return 0;
}

static int open_totals(struct inode* inode, struct file* file) {
  return single_open(file, show_totals, NULL);
}

static const struct proc_ops control_file = {
    .proc_open = open_totals,
    .proc_read = seq_read,
    .proc_write = write_command,
    .proc_release = single_release,
};

void control_open(void) { proc_create("vib", 0600, NULL, &control_file); }
void control_close(void) { remove_proc_entry("vib", NULL); }
