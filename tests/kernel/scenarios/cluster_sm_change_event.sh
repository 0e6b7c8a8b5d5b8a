# shellcheck shell=dash
# A takeover among adapters that tell the kernel of a new SM LID, as qib and hfi1 do.
# Tags: weft
power_on
start_members
fabric sm_change 1
check_takeover 2 signal_sm 0 KILL
check_up "after the takeover"
