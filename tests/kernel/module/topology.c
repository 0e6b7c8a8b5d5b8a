// The nodes and their cables, from the module's loading to its removal.
#include "vib.h"

DEFINE_SPINLOCK(fabric_lock);
struct vib_node nodes[NODES];
struct totals total;

static struct device* bus;
static bool two_ports, enhanced_port0, last_is_virtual;

module_param(two_ports, bool, 0);
MODULE_PARM_DESC(two_ports, "Each adapter has a second port, on the other switch");
module_param(enhanced_port0, bool, 0);
MODULE_PARM_DESC(enhanced_port0, "Port 0 of each switch carries data only once it is Active");
module_param(last_is_virtual, bool, 0);
MODULE_PARM_DESC(last_is_virtual, "The last adapter is like a virtual function");

static bool can_train(const struct port* port) {
  return port && port->node->powered && !port->cut && !port->disabled;
}

void retrain(struct port* port) {
  port_link_changed(port, false);
  if (port->peer) port_link_changed(port->peer, false);
  if (can_train(port) && can_train(port->peer)) {
    port_link_changed(port, true);
    port_link_changed(port->peer, true);
  }
}

static void set_powered(struct vib_node* node, bool on) {
  LOCK_FABRIC();
  node->powered = on;
  for_each_end_port(port, node) retrain(port);
  if (!on) sma_reset(node);
}

int power(struct vib_node* node, bool on) {
  if (node->is_switch || node->powered == on) return -EINVAL;
  if (on) {
    const int error = adapter_register(node, bus);
    if (error) return error;
  } else {
    adapter_unregister(node);
  }
  set_powered(node, on);
  return 0;
}

static void make_node(int index) {
  struct vib_node* node = &nodes[index];
  node->is_switch = node->powered = index >= ADAPTERS;
  sprintf(node->name, node->is_switch ? "sw%d" : "vib%d", index % ADAPTERS);
  node->guid = 0x0200000000001000 + 0x10 * index;
  node->port_count = node->is_switch ? SWITCH_PORTS : 1 + two_ports;
  node->has_enhanced_port0 = node->is_switch && enhanced_port0;
  node->is_virtual = last_is_virtual && index == ADAPTERS - 1;
  INIT_LIST_HEAD(&node->queue_pairs);
  sma_reset(node);
}

static void cable(struct port* a, struct port* b) {
  a->peer = b;
  b->peer = a;
  retrain(a);
}

/// A switch has adapters' first ports on 1 to 3, their second ports on 4 to 6, and the other switch
/// on 7 and 8. The first ports of even adapters are on sw0.
static int __init vib_init(void) {
  struct vib_node* switches = nodes + ADAPTERS;
  bus = root_device_register("vib");
  if (IS_ERR(bus)) return PTR_ERR(bus);
  delay_start();
  for (int index = 0; index < NODES; index++) make_node(index);
  cable(&switches[0].ports[7], &switches[1].ports[7]);
  cable(&switches[0].ports[8], &switches[1].ports[8]);
  for (int index = 0; index < ADAPTERS; index++) {
    cable(&nodes[index].ports[1], &switches[index % 2].ports[1 + index / 2]);
    if (two_ports) cable(&nodes[index].ports[2], &switches[1 - index % 2].ports[4 + index / 2]);
  }
  for (int index = 0; index < ADAPTERS; index++) WARN_ON(power(&nodes[index], true));
  control_open();
  return 0;
}

static void __exit vib_exit(void) {
  control_close();
  for (int index = ADAPTERS - 1; index >= 0; index--) power(&nodes[index], false);
  delay_stop();
  traps_stop();
  root_device_unregister(bus);
}

module_init(vib_init);
module_exit(vib_exit);
MODULE_DESCRIPTION("A virtual InfiniBand fabric for testing subnet managers");
MODULE_LICENSE("Dual BSD/GPL");
