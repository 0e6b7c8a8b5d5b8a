# shellcheck shell=dash
# A cloud moves a host into a tenant's partition through the API, and out of it again.
# Tags: main weft

# api METHOD PATH [BODY]
api() {
  local body="${3:-}"
  printf '%s\r\n' "$1 /ufmRestV3$2 HTTP/1.1" 'Authorization: Basic letmein' 'Connection: close' \
    'Content-Type: application/json' "Content-Length: ${#body}" '' >/tmp/request
  printf '%s' "$body" >>/tmp/request
  says '"owed":\[\]' nc 127.0.0.1 8080 </tmp/request
}

# add HOST INDEX0
add() { api POST /resources/pkeys "{\"pkey\":\"0x10\",\"index0\":$2,\"guids\":[\"$(guid "$1")\"]}"; }

remove() { api DELETE "/resources/pkeys/0x10/guids/$(guid "$1")"; }

echo "cloud:token=$(printf letmein | sha256sum | cut -d' ' -f1)" >/tmp/users
configure 'api_listen 127.0.0.1:8080' 'api_users_file /tmp/users'
bring_up
for host in 1 2; do child 10 $host; done
expect "the API makes a tenant of one host" add 1 false
within 30 "which joins its broadcast group" joined p10 1
expect "a host outside cannot ping it" cannot_ping 10.10.0. 2 1

expect "the API adds that host" add 2 false
expect "it has the P_Key when the API answers" has_pkey 0x8010 2
within 30 "it pings its tenant" pings 10.10.0. 2 1

expect "the API removes it" remove 2
expect "it cannot ping" cannot_ping 10.10.0. 2 1
expect "nor be pinged" cannot_ping 10.10.0. 1 2

# As Kubernetes and NVIDIA's controller ask: the host's main interface moves into the tenant.
for host in 3 4; do expect "the API adds host $host at index 0" add $host true; done
within 40 "their main interfaces ping each other" pings 10.0.0. 3 4
expect "and no host outside" cannot_ping 10.0.0. 3 5
expect "the API removes one" remove 3
within 40 "it is back in the default partition" pings 10.0.0. 3 5
expect "and cannot ping the tenant" cannot_ping 10.0.0. 3 4
