# shellcheck shell=dash
# The SM's own port: without a link, taken by another SM, and chosen by the SM itself.
power_on
fabric cut vib0
start_sm 0
sleep 15
expect "the SM waits for its link" sm_runs 0
fabric mend vib0
check_up "the link came up"
expect "a second SM on the port says so" \
  says 'another (subnet manager|instance)' timeout 20 "$SM" -g "$(guid 0)" -f stdout
expect "it leaves IsSM set" is_sm 0
stop_sm 0
fabric mend vib3
expect "--once chooses a port, and ends" timeout 60 "$SM" -F /tmp/sm.conf --once -f /logs/once.log
expect "ports are Active" all active
