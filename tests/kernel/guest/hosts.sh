# shellcheck shell=dash
# What users do on a host. Host N is the network namespace hN, with ib0 at 10.0.0.1N and fd00::1N.
HOSTS="0 1 2 3 4 5"

# The shell would take BusyBox's own ip, which knows no IPoIB.
ip() { /usr/bin/ip "$@"; }

# on HOST COMMAND...
on() {
  local host="$1"
  shift
  nsenter "-n/run/netns/h$host" "$@"
}

# all COMMAND...: it succeeds with each host as its last argument.
all() {
  local each
  for each in $HOSTS; do "$@" "$each" || return; done
}

make_hosts() {
  local host
  ip link set lo up
  for host in $HOSTS; do
    ip netns add "h$host"
    on "$host" sysctl -qw net.ipv6.conf.default.keep_addr_on_down=1 \
      net.ipv6.conf.default.router_solicitations=0
    ip -n "h$host" link set lo up
  done
}

# interface_of HOST PORT prints the name of an IPoIB interface that no host has yet.
interface_of() {
  local folder address
  for folder in /sys/class/net/ib*; do
    read -r address <"$folder/address"
    case $address in *":10:$1$2") echo "${folder##*/}" ;; esac
  done
}

# attach HOST gives the host its adapter's interface.
attach() {
  ip link set "$(interface_of "$1" 1)" netns "h$1" name ib0
  ip -n "h$1" -batch - <<END
address add 10.0.0.1$1/24 dev ib0
address add fd00::1$1/64 dev ib0 nodad
link set ib0 up
END
}

# child PKEY HOST adds the interface pPKEY for the P_Key 0x80PKEY, at 10.PKEY.0.1HOST.
child() {
  ip -n "h$2" -batch - <<END
link add link ib0 name p$1 type ipoib pkey 0x80$1
address add 10.$1.0.1$2/24 dev p$1
link set p$1 up
END
}

# IPoIB leaves its groups and forgets its paths, so that the next ping needs the SA.
restart_interface() {
  ip -n "h$1" link set ib0 down
  ip -n "h$1" link set ib0 up
}

# joined INTERFACE HOST: IPoIB has a carrier once it is in its broadcast group.
joined() { ip -n "h$2" link show "$1" | grep LOWER_UP; }

# pings NETWORK FROM TO, with no help from the neighbour cache.
pings() { ip -n "h$2" neighbour flush all && on "$2" ping -c1 -W3 -s1900 "${1}1$3"; }

# pings_all NETWORK FROM
pings_all() { ip -n "h$2" neighbour flush all && all ping_once "$1" "$2"; }
ping_once() { on "$2" ping -c1 -W3 -s1900 "${1}1$3"; }

# cannot_ping NETWORK FROM TO
cannot_ping() { says ' 0 packets received' on "$2" ping -c3 -W1 "${1}1$3"; }

# start_ping FROM TO SECONDS pings fifty times a second, in the background.
start_ping() {
  PINGS=$(($3 * 50))
  on "$1" ping -q -i0.02 -c$PINGS -W1 "10.0.0.1$2" >/logs/ping 2>&1 &
  PING=$!
  usleep 200000
}

ping_lost_nothing() {
  wait "$PING"
  says "^$PINGS packets transmitted, $PINGS packets received" cat /logs/ping
}

# connects FROM TO [PORT [TIMEOUT_MS]]: a new rdma_cm connection, which asks the SA for its path.
connects() {
  connect "/run/netns/h$1" "10.0.0.1$1" "/run/netns/h$2" "10.0.0.1$2" "${3:-4420}" "${4:-2000}"
}

connects_to_next() { connects "$1" $((($1 + 1) % 6)); }

# check_up WHEN: the fabric is as its users need it.
check_up() {
  within 40 "$1: ports are Active" all active
  passed || return 0
  within 40 "$1: the SA lists six broadcast members" is 6 broadcast_members
  passed || return 0
  within 40 "$1: IPv4 pings" pings_all 10.0.0. 2
  within 40 "$1: IPv6 pings" pings_all fd00:: 2
  within 40 "$1: every host makes an rdma_cm connection" all connects_to_next
}
