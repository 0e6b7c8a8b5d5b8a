# shellcheck shell=dash
# The master's host dies, so its port goes with it and the standby's polls must time out.
# Tags: main weft
lose_host() {
  fabric cut vib0
  signal_sm 0 STOP
}

power_on
start_members
check_takeover 2 lose_host
