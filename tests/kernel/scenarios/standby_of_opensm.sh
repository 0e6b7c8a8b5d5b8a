# shellcheck shell=dash
# OpenSM answers no poll while it routes a large fabric. Weft waits for it, unless it has ended.
# Tags: weft
power_on
start opensm 0 -p 10
check_up "under OpenSM"
start_sm 1 -p 1
within 30 "Weft stands by" sm_state 1 STANDBY
signal_sm 0 STOP
sleep 30
expect "hosts still follow an OpenSM that has been silent for 30 s" all follows 0
expect "Weft still stands by" sm_state 1 STANDBY
signal_sm 0 CONT
sleep 5
mark
signal_sm 0 KILL
by 2 "Weft replaces a killed OpenSM" all follows 1
check_up "under Weft"
