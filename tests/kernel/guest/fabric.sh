# shellcheck shell=dash
# The virtual fabric, and its ports as sysfs and the usual tools show them. Host N has adapter vibN.

# power_on [PARAMETER=1...] takes the parameters of module/topology.c.
power_on() {
  insmod /rig/vib.ko "$@"
  all attach
}

# fabric COMMAND... takes the commands of module/control.c.
fabric() { echo "$*" >/proc/vib; }

total() {
  local name count
  while read -r name count; do
    [ "$name" != "$1" ] || echo "$count"
  done </proc/vib
}

# guid HOST [PORT]
guid() { echo "0x02000000000010$1${2:-1}"; }

# read_port HOST FILE [PORT] sets VALUE.
read_port() { read -r VALUE <"/sys/class/infiniband/vib$1/ports/${3:-1}/$2"; }

# lid HOST [PORT]
lid() { read_port "$1" lid "${2:-1}" && echo $((VALUE)); }

# switch_lid 0|1
switch_lid() { smpquery -C "vib$1" -D portinfo 0,1 0 | field Lid; }

# field NAME picks a value from the output of smpquery, perfquery or saquery.
field() { sed -n "s/^[[:space:]]*$1:*\.\.*//p"; }

# active [PORT] HOST
active() {
  if [ $# = 1 ]; then read_port "$1" state; else read_port "$2" state "$1"; fi
  [ "$VALUE" = "4: ACTIVE" ]
}

is_sm() { read_port "$1" cap_mask && [ $((VALUE & 2)) != 0 ]; }

# follows MASTER HOST: the host's port has the master's LID as that of its SM.
follows() {
  read_port "$1" lid
  local master="$VALUE"
  read_port "$2" sm_lid
  [ "$VALUE" = "$master" ]
}

# has_pkey PKEY HOST
has_pkey() { grep -l "$1" "/sys/class/infiniband/vib$2/ports/1/pkeys/"?; }

# port_counter SWITCH_LID PORT NAME
port_counter() { perfquery -C vib2 "$1" "$2" | field "$3"; }

sa() { saquery -C vib3 "$@"; }
records() { sa "$@" | grep -c 'Record dump'; }
broadcast_members() { records --smkey 1 MCMR --mgid ff12:401b:ffff::ffff:ffff; }
