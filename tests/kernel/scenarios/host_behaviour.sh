# shellcheck shell=dash
# What Linux does as a host: the facts on which the hosts of weft-sim and of the tests are modelled.
# The log `kernel` has every event and SA packet, with its time.
# Tags: main
BROADCAST='gid ff12:401b:ffff::ffff:ffff'
JOIN='method 02 attribute 0038'
LEAVE='method 15 attribute 0038'
PATH_QUERY='method 01 attribute 0035'
NOWHERE=100

# sent PATTERN prints host 3's SA packets since the last command about its adapter, as time and TID.
sent() {
  dmesg | tac | sed '/vib: [a-z_]* vib3/q' | tac |
    sed -n "/SA from $OWN_LID .*$1/s/^. *\([0-9.]*\).* tid \([^ ]*\).*/\1 \2/p" | grep .
}

# Prints how the first transaction was repeated.
repeats() {
  sent "$1" | awk 'NR == 1 { first = $1; tid = $2 } $2 == tid { sends++; last = $1 }
    END { printf "%d sends, %.1f s apart\n", sends, (last - first) / (sends - 1) }'
}

# Prints the seconds from the end of each transaction to the next.
pauses() {
  sent "$1" | awk 'NR > 1 && $2 != tid { printf "%.0f ", $1 - last - 0.3 } { tid = $2; last = $1 }'
}

# renewed EVENT prints which caches host 3 renews on an event, after its port has changed silently.
renewed() {
  connects 3 4 >/dev/null
  fabric sm_lid vib3 $NOWHERE
  fabric subnet vib3 1
  fabric "$1" vib3
  # After some events there is no carrier, but the kernel asks for ClassPortInfo a second later.
  sleep 1.2
  read_port 3 gids/0
  case $VALUE in fe80:0000:0000:0001:*) printf 'GID ' ;; esac
  connects 3 4 4420 100 >/dev/null 2>&1
  ! sent "to $NOWHERE " >/dev/null || printf 'SA '
}

# renews EVENT CACHES
renews() {
  expect "on $1, a host renews: ${2:-nothing}" is "$2" renewed "$1"
  fabric sm_lid vib3 "$(lid 0)"
  fabric subnet vib3 0
  fabric client_reregister vib3
  # What it has sent to nowhere must time out.
  sleep 8
}

# A sweep would mend the port behind the scenario's back.
configure 'sweep_interval 0'
bring_up
OWN_LID=$(lid 3)
sleep 3
for event in gid_change sm_change pkey_change; do
  fabric $event vib3
  sleep 1
  expect "on $event, IPoIB keeps its groups" not sent 'attribute 0038'
done
for event in lid_change client_reregister; do
  fabric $event vib3
  sleep 1
  expect "on $event, IPoIB joins again" sent "$JOIN.*$BROADCAST"
  expect "it does not leave first" not sent "$LEAVE"
done

renews no_event ''
renews gid_change 'GID '
renews sm_change 'SA '
renews pkey_change 'SA '
renews lid_change 'SA '
renews port_active 'SA '
renews client_reregister 'GID SA '

# The kernel answers a Get or Set that no agent takes with status 0x000c.
stop_sm 0 KILL
fabric no_event vib3
expect "where the SM has ended, rdma_cm fails at once" says 'route: .*Invalid argument' connects 3 4
expect "it sends its query once" is 1 eval "sent '$PATH_QUERY' | wc -l"

fabric cut vib0
fabric no_event vib3
expect "where the SA is silent, rdma_cm times out" says 'route: .*timed out' connects 3 4
expect "it repeats its query at a tenth of its timeout" \
  is '11 sends, 0.2 s apart' repeats "$PATH_QUERY"

fabric client_reregister vib3
sleep 66
expect "IPoIB repeats a join" is '11 sends, 0.3 s apart' repeats "$JOIN.*$BROADCAST"
expect "it backs off between joins" is '2 4 8 16 16 ' pauses "$JOIN.*$BROADCAST"
expect "it joins no other group before the broadcast group" not sent "$JOIN.*gid ff12:601b"
sleep 5
fabric client_reregister vib3
within 1 "ClientReregister ends the back-off" sent "$JOIN.*$BROADCAST"
