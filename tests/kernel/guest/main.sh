# shellcheck shell=dash disable=SC1090,SC2153
# Runs the scenarios, each on a fabric that has just been powered on, and turns the guest off.
for part in checks fabric hosts sm cluster; do . "/rig/guest/$part.sh"; done

# play runs in a subshell. A step that fails outside a check ends the scenario, and fails it.
play() {
  set -eu
  partitions 'Default=0x7fff, ipoib : ALL=full;'
  configure 'partition_config_file /tmp/partitions.conf' 'force_log_flush TRUE'
  . "/rig/scenarios/$SCENARIO.sh"
  touch /tmp/finished
}

clean_up() {
  local host
  for host in $HOSTS; do
    if sm_runs "$host"; then signal_sm "$host" KILL; fi
  done
  if [ -e /proc/vib ]; then
    cat /proc/vib >/logs/totals
    # A host whose link is down does not try to leave its groups.
    for host in $HOSTS; do fabric cut "vib$host"; done
    rmmod vib
  fi
  dmesg -c >/logs/kernel
}

run_scenario() {
  rm -rf /tmp/* /logs
  mkdir /logs
  (play)
  [ -e /tmp/finished ] || fail "a step failed, and the scenario ended early"
  clean_up
  expect "the kernel gives no warning" not grep -E 'WARNING:|BUG:|Call Trace' /logs/kernel
  if [ -e /logs/failed ]; then
    echo "FAILED $SCENARIO"
  else
    touch /logs/passed
    [ "$SCENARIO" = demo ] || echo "passed $SCENARIO: $(grep -c ^ok /logs/checks) checks"
  fi
  cp -r /logs "/out/$SCENARIO"
}

make_hosts
for SCENARIO in $(echo "$SCENARIOS" | tr , ' '); do run_scenario; done
echo 0 >/proc/sys/kernel/printk
poweroff -f
