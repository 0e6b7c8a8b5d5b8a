# shellcheck shell=dash
# A wrong M_Key starts a port's lease. A live SM must stop it; with no SM, the port opens.
# Tags: main
is_open() { smpquery -C vib2 -t 100 nodeinfo "$(lid 3)"; }

configure 'm_key 0x1234' 'm_key_protection_level 2' 'm_key_lease_period 15'
bring_up
expect "a port ignores a Get without the M_Key" not is_open
sleep 20
expect "it is still closed after the lease, since the SM has been there" not is_open
sleep 1
stop_sm 0 KILL
expect "it is closed when the SM has just died" not is_open
sleep 16
expect "it is open after the lease" is_open
expect "no other lease ran out" is 1 total leases_expired
start_sm 0
within 20 "the next SM closes it again" not is_open
check_up "under the next SM"
