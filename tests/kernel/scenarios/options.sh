# shellcheck shell=dash
# LMC, an M_Key, a subnet prefix, QoS and an SL for the SA, all at once.
# Tags: main
configure 'lmc 2' 'm_key 0x1234' 'm_key_protection_level 2' 'subnet_prefix 0xfec0000000000007' \
  'qos TRUE' 'sm_sl 1'
partitions 'Default=0x7fff, ipoib, mtu=5, rate=7, sl=3 : ALL=full;'
bring_up
expect "IPoIB has the group's MTU" says 'mtu 4092' ip -n h2 link show ib0
expect "a Get with the M_Key is answered" smpquery -C vib2 -y 0x1234 nodeinfo "$(lid 3)"
expect "a Get without it is not" not smpquery -C vib2 nodeinfo "$(lid 3)"
stop_sm 0 KILL
start_sm 0
restart_interface 2
check_up "after a restart"
