# shellcheck shell=dash
# A host subscribes to traps, and gets one Report for each change.
bring_up
(sleep 2 && fabric cut vib5 && sleep 2 && fabric mend vib5) &
subscribe vib3 >/logs/reports
expect "one Report tells of a port that leaves" is 1 grep -c 'trap 65' /logs/reports
expect "one tells of its return" is 1 grep -c 'trap 64' /logs/reports
