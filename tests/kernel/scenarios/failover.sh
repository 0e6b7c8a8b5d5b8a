# shellcheck shell=dash
# Two SMs with no cluster: a failover, a handover, and a master that loses its cable.
# Tags: main
power_on
start_sm 0 -p 10
check_up "cold start"
start_sm 1 -p 5
within 60 "the second SM stands by" sm_state 1 STANDBY
within 30 "the SA lists both SMs" is 2 records SMIR
sleep 12
expect "it still stands by" sm_state 1 STANDBY

stop_sm 0 KILL
within 120 "the standby takes over" all follows 1
check_up "after the failover"
start_sm 0 -p 10
within 120 "the better SM takes the fabric back" all follows 0
check_up "after the handover"

fabric cut vib0
within 120 "the standby takes over when the master's cable is cut" follows 1 2
fabric mend vib0
within 120 "the better SM is master again" all follows 0
check_up "after the cable's return"
within 30 "the other stands by" sm_state 1 STANDBY
