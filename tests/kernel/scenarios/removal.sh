# shellcheck shell=dash
# A host's adapter leaves the kernel, and comes back with no settings.
bring_up
fabric unplug vib5
within 30 "the host leaves the group" is 5 broadcast_members
fabric plug vib5
attach 5
check_up "the adapter is back"
