# shellcheck shell=dash
# The only SM is restarted: cleanly, after a crash, and without its stored state.
# Tags: main
bring_up
for signal in TERM KILL; do
  stop_sm 0 $signal
  within 5 "IsSM is cleared after SIG$signal" not is_sm 0
  start_sm 0
  check_up "after SIG$signal"
  restart_interface 2
  within 30 "a host joins anew after SIG$signal" pings_all 10.0.0. 2
done
stop_sm 0
rm -r /tmp/cache0
start_sm 0
check_up "without stored state"
expect "no LID changed" is 0 total lid_changes
