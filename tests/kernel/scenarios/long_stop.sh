# shellcheck shell=dash
# No SM runs for a while. A host whose join gets no answer backs off, for up to 16 s, unless the
# returning SM tells it to register again.
# Tags: main
bring_up
stop_sm 0
ip -n h3 address add fd00::1:13/64 dev ib0 nodad
restart_interface 4
sleep 20
mark
start_sm 0
by 2 "a host that was backing off joins" joined ib0 4
by 2 "so does one that wanted another group" \
  is 1 records --smkey 1 MCMR --mgid ff12:601b:ffff::1:ff01:13
check_up "after the stop"
within 10 "that group works" on 2 ping -c1 -W1 -Ifd00::12 fd00::1:13
