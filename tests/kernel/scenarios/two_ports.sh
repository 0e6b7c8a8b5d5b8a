# shellcheck shell=dash
# Adapters with a port on each switch. The SM runs on a second port, and so does more IPoIB.
# Tags: main
attach_second() {
  ip link set "$(interface_of "$1" 2)" netns "h$1" name ib1
  ip -n "h$1" address add "10.2.0.1$1/24" dev ib1
  # Both ports are in one broadcast domain, and each must answer ARP only for itself.
  on "$1" sysctl -qw net.ipv4.conf.ib0.arp_ignore=1 net.ipv4.conf.ib1.arp_ignore=1
  ip -n "h$1" link set ib1 up
}

power_on two_ports=1
all attach_second
start_sm 0 -g "$(guid 0 2)"
within 40 "first ports are Active" all active 1
within 40 "second ports are Active" all active 2
within 40 "the SA lists twelve broadcast members" is 12 broadcast_members
expect "each port has a NodeRecord" is 14 records NR
expect "the first port of the SM's adapter is no SM" not is_sm 0
within 40 "first ports ping" pings_all 10.0.0. 2
within 40 "second ports ping" pings_all 10.2.0. 2
within 40 "every host makes an rdma_cm connection" all connects_to_next

fabric cut vib2 1
within 30 "a port whose cable is cut leaves the group" is 11 broadcast_members
expect "the adapter's other port still pings" pings_all 10.2.0. 2
fabric mend vib2 1
within 40 "the first port pings again" pings_all 10.0.0. 2
expect "no agent refused an SMP" is 0 total smp_refused
