# Prometheus's alert rules for Weft. They take it that the job that scrapes weftd is called weft,
# and that it has the members of one fabric. `promtool test rules alerts_test.yml` tests them.
groups:
  - name: weft
    rules:
      - alert: WeftDown
        expr: up{job="weft"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: weftd on {{ $labels.instance }} does not answer.
      - alert: WeftSubnetNotUp
        expr: max by (job) (weft_subnet_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No member is master of a subnet that is up. Run weft status.
      - alert: WeftSeveralMasters
        expr: sum by (job) (weft_role{role="master"}) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Several members are master, so the fabric may be split. Run weft status on each.
      - alert: WeftSwitchLost
        expr: weft_lost_switches > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A switch has left the fabric. Run weft health.
      - alert: WeftFault
        expr: weft_health_findings{kind!~"switch_lost|overloaded_link|congestion"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The fabric has a finding of the kind {{ $labels.kind }}. Run weft health.
      - alert: WeftCongestion
        expr: weft_health_findings{kind=~"overloaded_link|congestion"} > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The fabric has been congested for half an hour. Run weft health.
      - alert: WeftLinkDrained
        expr: weft_auto_drained_links > 0
        labels: {severity: warning}
        annotations:
          summary: A link has been drained for its bit errors. Run weft health.
      - alert: WeftPollsStalled
        expr: time() - weft_last_poll_timestamp_seconds > 3 * weft_poll_period_seconds + 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Port counters are no longer being read. Run weft tap.
      - alert: WeftReloadRefused
        expr: weft_last_reload_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The files on {{ $labels.instance }} are not in force. Run weftd --check-config.
      - alert: WeftMembersDiffer
        expr: max by (job) (weft_differing_members) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The members' configurations differ. Run weft status.
      - alert: WeftMemberLost
        expr: weft_member_connected == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not hear {{ $labels.member }}. Run weft status."
      - alert: WeftCertificateExpires
        expr: weft_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.key }} expires within 30 days. Renew it, and restart weftd."
      - alert: WeftStateNotStored
        expr: weft_unstored_files > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: weftd on {{ $labels.instance }} cannot write its files. Run weft status.
