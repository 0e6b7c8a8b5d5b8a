# shellcheck shell=dash
# Cables are pulled and flap: a host's, each of those between the switches, and the SM's own.
# Tags: main
bring_up
fabric cut vib5
within 30 "a host whose cable is cut leaves the group" is 5 broadcast_members
fabric mend vib5
check_up "a host's cable is back"
fabric mend vib5
check_up "a host's link flapped"
for port in 7 8; do
  fabric cut sw0 $port
  check_up "port $port of a switch is cut"
  fabric mend sw0 $port
  sleep 3
done
fabric cut vib0
sleep 15
fabric mend vib0
check_up "the SM's cable is back"
fabric mend vib0
check_up "the SM's link flapped"
expect "no agent refused an SMP" is 0 total smp_refused
