# shellcheck shell=dash
# Switches whose port 0 must be armed and activated like an adapter's.
# Tags: main
configure 'qos TRUE'
bring_up enhanced_port0=1
for switch in 0 1; do
  expect "port 0 of switch $switch is Active" \
    says 'LinkState:\.+Active' smpquery -C vib$switch -D portinfo 0,1 0
  expect "it answers on a data VL" says PortXmitData perfquery -C vib2 "$(switch_lid $switch)" 0
done
expect "no agent refused an SMP" is 0 total smp_refused
