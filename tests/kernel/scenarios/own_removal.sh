# shellcheck shell=dash
# The SM's own adapter leaves the kernel, with and without periodic sweeps. OpenSM is no control,
# because it spins.
# Tags: main weft
power_on
for interval in 10 0; do
  : >/logs/sm0.log
  start_sm 0 --sweep $interval
  check_up "with sweeps every $interval s"
  fabric unplug vib0
  within 15 "the SM ends, so that a supervisor can restart it" not sm_runs 0
  passed || signal_sm 0 KILL
  expect "its exit status tells of a failure" not wait "$PID"
  expect "its log gives the cause" says '(error|fatal).*(port|device)' cat /logs/sm0.log
  fabric plug vib0
  attach 0
done
