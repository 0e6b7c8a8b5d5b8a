# shellcheck shell=dash
# Hosts that are only limited members of the default partition.
partitions 'Default=0x7fff, ipoib : ALL=limited, SELF=full;' 'blue=0x10, ipoib : ALL_CAS=full;'
power_on
start_sm 0
all child 10
within 60 "a limited member pings the SM's host" pings 10.0.0. 3 0
expect "it cannot ping another" cannot_ping 10.0.0. 2 3
within 60 "all ping in their own partition" pings_all 10.10.0. 2
expect "a limited member gets NodeRecords" says 'NodeRecord dump' sa NR
