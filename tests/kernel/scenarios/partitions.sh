# shellcheck shell=dash
# Full and limited members of a partition, and reloads that grant and revoke membership.
# Tags: main
default='Default=0x7fff, ipoib : ALL=full;'
blue="blue=0x10, ipoib : $(guid 1)=full, $(guid 2)=limited, $(guid 3)=limited"

reload_with() {
  partitions "$default" "$blue$1;"
  signal_sm 0 HUP
}

partitions "$default" "$blue;"
bring_up
for host in 1 2 3 4; do child 10 $host; done
within 30 "a limited member pings a full one" pings 10.10.0. 2 1
within 30 "so does another" pings 10.10.0. 3 1
expect "two limited members cannot ping" cannot_ping 10.10.0. 2 3
expect "a host outside cannot ping" cannot_ping 10.10.0. 4 1
expect "it has not joined" not joined p10 4

mark
reload_with ", $(guid 4)=full"
# IPoIB joins as soon as it has the P_Key, and after a refusal it waits for 2 s.
if is_weft; then by 1 "a member that a reload adds joins at its first try" joined p10 4; fi
within 60 "the new member pings" pings 10.10.0. 4 2

reload_with ""
within 30 "a member that a reload removes loses the P_Key" not has_pkey 0x8010 4
expect "it cannot ping" cannot_ping 10.10.0. 4 1
within 5 "the others still ping" pings 10.10.0. 2 1

reload_with ", $(guid 4)=full"
within 60 "a member that is added again pings" pings 10.10.0. 4 2
