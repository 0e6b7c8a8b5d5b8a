# shellcheck shell=dash
# IPoIB moves ib0 to whatever P_Key is at index 0, and the SA must then answer on another index.
bring_up
partitions 'Default=0x7fff, ipoib : ALL=full;' 'blue=0x10, ipoib, indx0 : ALL_CAS=full;'
signal_sm 0 HUP
within 10 "another P_Key is at index 0" grep 0x8010 /sys/class/infiniband/vib0/ports/1/pkeys/0
within 40 "every host makes an rdma_cm connection" all connects_to_next
restart_interface 2
within 40 "a host joins anew and pings" pings_all 10.0.0. 2
