# shellcheck shell=dash
# What `scripts/demo kernel` shows.
# Tags: demo weft
say() { printf '\n%s\n' "$*"; }

# show HOST COMMAND... prints a command and runs it.
show() {
  local host="$1"
  shift
  echo "host-$host\$ $*"
  on "$host" "$@"
}

# ping_through COMMAND...: host 2 pings host 3 five times a second, and the command runs meanwhile.
ping_through() {
  show 2 ping -i0.2 -c8 10.0.0.13 | tee /tmp/ping &
  usleep 700000
  "$@"
  wait $!
}

show_connection() {
  echo "host-5\$ an rdma_cm connection to 10.0.0.13"
  expect "rdma_cm connects" connects 5 3
  cat /tmp/said
}

pull_cable() {
  echo "        The cable on $1 is pulled."
  fabric cut "${1%/*}" "${1#*/}"
}

kill_master() {
  echo "        The master gets SIGKILL."
  signal_sm 0 KILL
}

say "This is Linux $(uname -r), with six hosts on two switches. No subnet manager runs yet."
power_on
show 2 cat /sys/class/infiniband/vib2/ports/1/state

say "Two members of a Weft cluster start, on hosts 0 and 1. IPoIB and rdma_cm come up."
start_members
show 2 cat /sys/class/infiniband/vib2/ports/1/state
show 0 weft status --socket /tmp/cache0/weft.sock

say "Pull the cable between the switches that host 2's pings to host 3 take."
cable=$(weft_at 0 path "$(guid 2)" "$(guid 3)" | awk '$1 == 2 { print $2 }')
ping_through pull_cable "$cable"
expect "the pings go on" grep 'seq=7' /tmp/ping

say "Kill the master. The pings lose nothing, and the standby answers the next path query."
ping_through kill_master
expect "the pings lose nothing" grep '8 packets received' /tmp/ping
show_connection
show 2 sminfo -C vib2
