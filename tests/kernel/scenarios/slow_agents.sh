# shellcheck shell=dash
# Every SMP is answered after 700 ms. The kernel drops an answer whose request has timed out.
# Tags: main
power_on
fabric delay 700
start_sm 0
within 120 "ports become Active" all active
check_up "with slow agents"
