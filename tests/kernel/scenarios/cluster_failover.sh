# shellcheck shell=dash
# The master of a cluster is killed. It then returns, and takes the fabric back.
# Tags: main weft
power_on
start_members
check_takeover 2 signal_sm 0 KILL
check_up "after the takeover"

start_ping 2 3 8
start_member 0
within 7 "the better member is master again" all follows 0
expect "a running ping loses nothing" ping_lost_nothing
check_up "after its return"
