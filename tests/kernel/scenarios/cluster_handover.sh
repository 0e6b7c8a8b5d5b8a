# shellcheck shell=dash
# The master of a cluster is stopped, as for an upgrade, and hands over first.
# Tags: main weft
power_on
start_members
check_takeover 2 signal_sm 0 TERM
within 15 "the old master ends" not sm_runs 0
check_up "after the handover"
