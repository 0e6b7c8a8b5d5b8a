# shellcheck shell=dash
# Checks, and the guest's clock. A check that fails is recorded, and the scenario goes on.

not() { ! "$@"; }

# is WANTED COMMAND...: the command prints this.
is() {
  local wanted="$1" found
  shift
  found=$("$@")
  echo "$* gives '$found', and '$wanted' is wanted"
  [ "$found" = "$wanted" ]
}

# says PATTERN COMMAND...: some line of the command's output matches.
says() {
  local pattern="$1"
  shift
  "$@" >/tmp/output 2>&1
  cat /tmp/output
  grep -qE -- "$pattern" /tmp/output
}

tell() {
  echo "$*"
  echo "$*" >>/logs/checks
}

note() { tell "note $SCENARIO: $*"; }

fail() {
  tell "FAIL $SCENARIO: $*"
  : >/logs/failed
}

# Sets NOW, in hundredths of a second. A new process is dear under emulation, so it starts none.
read_clock() {
  read -r NOW _ </proc/uptime
  NOW=$((${NOW%.*} * 100 + 1${NOW#*.} - 100))
}

# mark notes the time from which `by` counts.
mark() {
  read_clock
  MARK=$NOW
}

# Sets ELAPSED to the seconds since a reading of the clock.
time_since() {
  read_clock
  ELAPSED=$((100 + (NOW - $1) % 100))
  ELAPSED=$(((NOW - $1) / 100)).${ELAPSED#1}
}

# judge STATUS TITLE records a check. It sets PASSED, for what makes sense only after a pass.
judge() {
  if [ "$1" = 0 ]; then
    PASSED=true
    tell "ok $SCENARIO: $2"
  else
    PASSED=false
    fail "$2"
    tail -n 5 /tmp/said | sed 's/^/    /' | tee -a /logs/checks
  fi
}

passed() { $PASSED; }

# expect TITLE COMMAND...: the command succeeds at its first try.
expect() {
  local title="$1" status=0
  shift
  "$@" >/tmp/said 2>&1 || status=1
  judge $status "$title"
}

# retry START SECONDS TITLE COMMAND...
retry() {
  local start="$1" limit=$(($2 * 100)) title="$3" pause=50000 status
  shift 3
  while :; do
    status=0
    "$@" >/tmp/said 2>&1 || status=1
    time_since "$start"
    if [ $((NOW - start)) -gt $limit ]; then status=1 && break; fi
    [ $status = 1 ] || break
    usleep $pause
    # The pause grows to a twentieth of the limit.
    [ $((pause * 2)) -gt $((limit * 500)) ] || pause=$((pause * 2))
  done
  judge $status "$title ($ELAPSED s)"
}

# within SECONDS TITLE COMMAND...: the command is repeated, and succeeds in that time.
within() {
  read_clock
  retry "$NOW" "$@"
}

# by SECONDS TITLE COMMAND...: the same, counted from the mark.
by() { retry "$MARK" "$@"; }
