# shellcheck shell=dash
# The subnet managers. SM is the program under test: weftd, or opensm as the control.

is_weft() { [ "$SM" = weftd ]; }

# configure LINE... adds to the file that every SM reads. The last line for a key counts.
configure() { printf '%s\n' "$@" >>/tmp/sm.conf; }

partitions() { printf '%s\n' "$@" >/tmp/partitions.conf; }

# start PROGRAM HOST [FLAG...]. Flags may name another port or file.
start() {
  local program="$1" host="$2"
  shift 2
  case " $* " in *" -F "*) ;; *) set -- -F /tmp/sm.conf "$@" ;; esac
  case " $* " in *" -g "*) ;; *) set -- -g "$(guid "$host")" "$@" ;; esac
  mkdir -p "/tmp/cache$host"
  OSM_CACHE_DIR=/tmp/cache$host "$program" -f "/logs/sm$host.log" "$@" >>"/logs/sm$host.out" 2>&1 &
  echo $! >"/tmp/pid$host"
}

# start_sm HOST [FLAG...]
start_sm() { start "$SM" "$@"; }

# bring_up [PARAMETER=1...] powers the fabric on, with an SM on host 0.
bring_up() {
  power_on "$@"
  start_sm 0
  check_up "cold start"
}

# Sets PID.
read_pid() { [ -e "/tmp/pid$1" ] && read -r PID <"/tmp/pid$1"; }

# signal_sm HOST SIGNAL
signal_sm() { read_pid "$1" && kill "-$2" "$PID"; }

# It has ended, and released its port, only when all of its threads have.
sm_runs() { read_pid "$1" && grep -qs '^State:.[^Z]' "/proc/$PID/task/"*/status; }

# stop_sm HOST [SIGNAL]
stop_sm() {
  signal_sm "$1" "${2:-TERM}"
  within 30 "the SM of host $1 ends on SIG${2:-TERM}" not sm_runs "$1"
  passed || signal_sm "$1" KILL
}

# sm_state HOST STATE
sm_state() { says "SMINFO_$2" sminfo -C vib2 "$(lid "$1")"; }

# weft_at HOST COMMAND...
weft_at() {
  local host="$1"
  shift
  weft "$@" --socket "/tmp/cache$host/weft.sock"
}
