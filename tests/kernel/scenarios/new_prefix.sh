# shellcheck shell=dash
# The SM is restarted with another subnet prefix, which hosts must take into their cached GIDs.
# Tags: main
has_new_gid() { read_port "$1" gids/0 && [ "${VALUE#fec0:0000:0000:0007:}" != "$VALUE" ]; }

bring_up
stop_sm 0
configure 'subnet_prefix 0xfec0000000000007'
start_sm 0
within 10 "every host has a GID with the new prefix" all has_new_gid
check_up "with the new prefix"
