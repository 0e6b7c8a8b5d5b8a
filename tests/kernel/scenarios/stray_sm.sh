# shellcheck shell=dash
# An SM with another SM_Key sweeps once and ends, and leaves hosts with its own LID as the SA's.
# Tags: main
bring_up
signal_sm 0 STOP
start opensm 1 --once --smkey 2 -p 15
within 60 "the stray SM takes the hosts" follows 1 2
within 60 "it ends" not sm_runs 1
signal_sm 0 CONT
signal_sm 0 HUP
within 30 "the master takes them back" all follows 0
check_up "after the stray SM"
