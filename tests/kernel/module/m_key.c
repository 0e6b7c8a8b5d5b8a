// The M_Key check of an end port, and the lease that opens a port whose SM has gone.
#include "vib.h"

enum { PROTECTION_BITS = 0xc0, HIDES_EVERYTHING = 0x80 };

static void expire_lease(struct port* port) {
  if (!port->lease_end || time_before64(get_jiffies_64(), port->lease_end)) return;
  port->lease_end = 0;
  port->info.mkeyprot_resv_lmc &= ~PROTECTION_BITS;
  total.leases_expired++;
}

bool m_key_admits(struct port* port, const struct ib_smp* smp) {
  struct ib_port_info* info = &port->info;
  const u16 period = be16_to_cpu(info->mkey_lease_period);
  expire_lease(port);
  if (!info->mkey || smp->mkey == info->mkey) {
    port->lease_end = 0;
    return true;
  }
  if (smp->method == IB_MGMT_METHOD_GET && !(info->mkeyprot_resv_lmc & HIDES_EVERYTHING))
    return true;
  if (period && !port->lease_end) port->lease_end = get_jiffies_64() + (u64)period * HZ;
  if (be16_to_cpu(info->mkey_violations) < U16_MAX) be16_add_cpu(&info->mkey_violations, 1);
  total.drop_mkey++;
  trap_raise(port, BAD_M_KEY);
  return false;
}
