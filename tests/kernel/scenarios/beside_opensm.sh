# shellcheck shell=dash
# OpenSM hands the fabric over, stands by, and takes it back.
power_on
start opensm 1 -p 5
check_up "under OpenSM"
start_sm 0 -p 10
within 120 "OpenSM hands over" all follows 0
check_up "after the handover"
within 30 "OpenSM stands by" sm_state 1 STANDBY
stop_sm 0
within 120 "OpenSM takes over" all follows 1
check_up "under OpenSM again"
