# shellcheck shell=dash
# The packaged units under the real systemd, with their sandbox, from the boot on.
# Tags: main weft systemd
MANAGEMENT=192.0.2.1

property() { systemctl show --value --property "$2" "$1"; }
restarted_once() { is 1 property weftd NRestarts && systemctl is-active weftd; }

# The management network comes up late, as it does with DHCP. IPoIB holds network-online.target
# back until an SM runs.
cat >/etc/systemd/system/late-network.service <<END
[Unit]
Before=network-online.target
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'until [ -e /tmp/network-may-start ]; do sleep 0.2; done'
ExecStart=/usr/bin/ip address add $MANAGEMENT/32 dev lo
[Install]
WantedBy=multi-user.target
END

mkdir /etc/opensm
cp /tmp/partitions.conf /etc/opensm
: >/tmp/sm.conf
member_settings 0 $MANAGEMENT >/etc/opensm/opensm.conf
echo "guid $(guid 0)" >>/etc/opensm/opensm.conf
power_on
systemctl --quiet enable weftd late-network
systemctl --no-block start multi-user.target

within 4 "the unit starts before the address of cluster_listen exists" systemctl is-active weftd
within 4 "IPoIB comes up before the network is online" all joined ib0
touch /tmp/network-may-start
within 10 "the boot ends" systemctl is-active multi-user.target
check_up "under systemd"
expect "the first start did not fail" is 0 property weftd NRestarts
expect "weft finds the daemon" says master weft status
status=/proc/$(property weftd MainPID)/status
expect "its system calls are filtered" grep 'Seccomp:.2' "$status"
expect "its only capability is CAP_CHOWN" grep 'CapEff:.0*1$' "$status"

member_settings 1 $MANAGEMENT >/tmp/member1.conf
start_sm 1 -F /tmp/member1.conf
within 30 "another member replicates with it" grep 'all of its state' /logs/sm1.log
stop_sm 1

echo 'blue=0x10 : ALL=full;' >>/etc/opensm/partitions.conf
expect "a reload succeeds" systemctl reload weftd
within 5 "it takes effect" has_pkey 0x8010 4
echo 'red=0x20 : ALL=fool;' >>/etc/opensm/partitions.conf
expect "a reload of a wrong file fails" not systemctl reload weftd
sed -i '$d' /etc/opensm/partitions.conf

sleep 70
expect "the watchdog is fed" is 0 property weftd NRestarts
systemctl kill --signal KILL weftd
within 10 "a killed daemon is restarted" restarted_once
check_up "after the restart"

fabric unplug vib0
sleep 20
fabric plug vib0
attach 0
check_up "after the adapter's return"

systemctl stop weftd
expect "it stops cleanly" is success property weftd Result
expect "it has stored its state" test -s /var/cache/opensm/guid2lid
mv /etc/opensm/opensm.conf /logs
systemctl start "weftd@$(guid 1)"
within 20 "the unit for one port takes the fabric" all follows 1
check_up "under the unit for one port"
expect "it has a socket of its own" says master weft status --socket "/run/weft/$(guid 1).sock"
expect "the sandbox refused nothing" \
  not grep -rE 'not permitted|Permission denied|Read-only' /var/log/weft
journalctl >/logs/journal
cp -r /var/log/weft /logs
