# shellcheck shell=dash
# rdma_cm gets the SL that the QoS policy gives its port, and creates multicast groups.
# Tags: main
printf '%s\n' qos-ulps 'default : 0' 'any, service-id 0x1061144 : 2' end-qos-ulps >/tmp/policy
configure 'qos TRUE' 'qos_policy_file /tmp/policy'
bring_up
expect "the policy gives port 4420 SL 2" says 'sl 2 ' connects 2 3 4420
expect "it gives port 80 SL 0" says 'sl 0 ' connects 2 3 80
expect "a join creates a group" on 2 join_group 10.0.0.12 239.1.1.1
expect "so does that of a send-only full member" on 3 join_group 10.0.0.13 239.1.1.2 sendonly
