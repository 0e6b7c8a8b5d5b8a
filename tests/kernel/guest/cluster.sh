# shellcheck shell=dash
# A cluster of two members, on hosts 0 and 1, and what its hosts must see of a takeover.

# member_settings MEMBER [ADDRESS]
member_settings() {
  local address="${2:-127.0.0.1}"
  cat /tmp/sm.conf - <<END
sm_priority $((10 - 5 * $1))
cluster_listen $address:747$1
cluster_members $address:7470,$address:7471
cluster_ca_file /certificates/ca.pem
cluster_cert_file /certificates/sm$1.pem
cluster_key_file /certificates/sm$1.key
END
}

start_member() {
  member_settings "$1" >"/tmp/member$1.conf"
  start_sm "$1" -F "/tmp/member$1.conf"
}

start_members() {
  start_member 0
  check_up "cold start"
  start_member 1
  within 30 "the second member has the master's state" grep 'all of its state' /logs/sm1.log
  sleep 2
}

# A query keeps the SA's address with which it began, so a client that gives up early sees first
# that the SA is back.
connects_soon() { connects "$1" $((($1 + 1) % 6)) 4420 100; }

# check_takeover SECONDS COMMAND...: the command makes host 1 the master, and hosts hardly notice.
check_takeover() {
  local limit="$1" host
  shift
  start_ping 2 3 $((limit + 3))
  mark
  "$@"
  by "$limit" "the standby takes over" follows 1 2
  # Host 0 may have lost its cable.
  for host in 1 2 3 4; do
    by "$limit" "host $host makes a new rdma_cm connection" connects_soon $host
  done
  by "$limit" "so do two hosts that have never talked" connects 5 3
  time_since "$MARK"
  ! passed || note "hosts made new connections $ELAPSED s after the master's end"
  expect "a running ping loses nothing" ping_lost_nothing
  restart_interface 4
  within 2 "an interface that is restarted joins" joined ib0 4
  expect "a host creates a new group" on 5 join_group 10.0.0.15 239.1.1.1
}
