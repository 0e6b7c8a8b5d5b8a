# shellcheck shell=dash
# A cold start, as hosts and the usual tools see it.
# Tags: main
power_on
start_sm 0
within 60 "IPoIB joins the broadcast group" all joined ib0
check_up "cold start"
expect "IsSM is set" is_sm 0
expect "sminfo shows the master" sm_state 0 MASTER
expect "sminfo works on the SM's own port" says SMINFO_MASTER sminfo -C vib0
expect "sminfo works by directed route" says SMINFO_MASTER sminfo -C vib2 -D 0,1,1
expect "saquery works on the SM's own port" says 'NodeRecord dump' saquery -C vib0 NR
expect "the SM's own record counts its activity" says 'ActCount\.+[1-9]' sa SMIR
expect "no agent refused an SMP" is 0 total smp_refused
stop_sm 0
within 5 "IsSM is cleared" not is_sm 0
