# shellcheck shell=dash
# A fabric that loses 5% of its MADs.
power_on
fabric lose 5
start_sm 0
check_up "5% of MADs are lost"
for round in 1 2 3; do within 60 "PathRecords, round $round" is 64 records -t 20000 -p; done
expect "MADs were lost" [ "$(total lost_on_purpose)" -gt 10 ]
