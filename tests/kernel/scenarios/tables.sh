# shellcheck shell=dash
# The SA's tables, in answers that the kernel's RMPP cuts into segments.
# Tags: main
bring_up
expect "NodeRecords" is 8 records NR
expect "PortInfoRecords" is 24 records PIR
expect "PathRecords" is 64 records -p
expect "LinkRecords" is 16 records LR
expect "an empty table" is 0 records SR
for table in SWIR SMIR LFTR MFTR PKTR GIR MCMR; do
  expect "the table $table has records" says dump sa --smkey 1 $table
done
expect "RMPP used many segments" [ "$(total rmpp_later_segments)" -gt 30 ]
expect "RMPP gave nothing up" is 0 total rmpp_aborts
