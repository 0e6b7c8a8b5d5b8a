# shellcheck shell=dash
# Port counters, read through the SM's routes, show which way traffic really goes.
# Tags: main

# Hosts on sw0 send 50 packets to each host on sw1.
send_traffic() {
  local port host
  for port in 7 8; do perfquery -C vib2 --Reset_only "$switch" $port; done
  for host in 1 3 5; do on 2 ping -q -A -c50 10.0.0.1$host >/dev/null; done
}

carried() { [ "$(port_counter "$switch" "$1" PortXmitPkts)" -ge 50 ]; }

bring_up
switch=$(switch_lid 0)
send_traffic
expect "one link between the switches carries traffic" carried 7
expect "so does the other" carried 8
read_port 3 counters/port_rcv_packets
expect "sysfs has an adapter's counters" [ "$VALUE" -ge 50 ]
expect "so has perfquery" says 'PortRcvPkts:\.+[1-9]' perfquery -C vib2 -x "$(lid 3)" 1

if is_weft; then
  start_ping 2 3 2
  expect "a link is drained" weft_at 0 drain sw0/7
  expect "a running ping loses nothing" ping_lost_nothing
  send_traffic
  expect "the drained link carries no traffic" not carried 7
  expect "the other does" carried 8
fi

perfquery -C vib2 --Reset_only "$switch" 3
fabric mend vib4
check_up "after a flap"
expect "the switch has counted the flap" is 1 port_counter "$switch" 3 LinkDownedCounter
