# Each alert is silent at one time, and fires at a later one.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="weft",instance="sm1"}', values: 1 1 0x9}
      - {series: 'up{job="other",instance="sm1"}', values: 0x11}
    alert_rule_test:
      - {alertname: WeftDown, eval_time: 3m}
      - alertname: WeftDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, severity: warning}
            exp_annotations:
              summary: weftd on sm1 does not answer.
  - interval: 1m
    input_series:
      - {series: 'weft_subnet_up{job="weft",instance="sm1"}', values: 1x4 0x9}
      - {series: 'weft_subnet_up{job="weft",instance="sm2"}', values: 0x14}
    alert_rule_test:
      - {alertname: WeftSubnetNotUp, eval_time: 6m}
      - alertname: WeftSubnetNotUp
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weft, severity: critical}
            exp_annotations:
              summary: No member is master of a subnet that is up. Run weft status.
  - interval: 1m
    input_series:
      - {series: 'weft_role{job="weft",instance="sm1",role="master"}', values: 1x14}
      - {series: 'weft_role{job="weft",instance="sm2",role="master"}', values: 0x4 1x9}
      - {series: 'weft_role{job="weft",instance="sm2",role="standby"}', values: 1x4 0x9}
    alert_rule_test:
      - {alertname: WeftSeveralMasters, eval_time: 6m}
      - alertname: WeftSeveralMasters
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weft, severity: critical}
            exp_annotations:
              summary: Several members are master, so the fabric may be split. Run weft status on each.
  - interval: 1m
    input_series:
      - {series: 'weft_lost_switches{job="weft",instance="sm1"}', values: 0 0 1x5}
    alert_rule_test:
      - {alertname: WeftSwitchLost, eval_time: 2m}
      - alertname: WeftSwitchLost
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, severity: critical}
            exp_annotations:
              summary: A switch has left the fabric. Run weft health.
  - interval: 1m
    input_series:
      - {series: 'weft_health_findings{job="weft",instance="sm1",kind="bit_errors"}', values: 0 0 2x9}
      - {series: 'weft_health_findings{job="weft",instance="sm1",kind="overloaded_link"}', values: 1x11}
    alert_rule_test:
      - {alertname: WeftFault, eval_time: 6m}
      - alertname: WeftFault
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, kind: bit_errors, severity: warning}
            exp_annotations:
              summary: The fabric has a finding of the kind bit_errors. Run weft health.
  - interval: 1m
    input_series:
      - {series: 'weft_health_findings{job="weft",instance="sm1",kind="overloaded_link"}', values: 1x15 0 1x40}
      - {series: 'weft_health_findings{job="weft",instance="sm1",kind="bit_errors"}', values: 1x57}
    alert_rule_test:
      - {alertname: WeftCongestion, eval_time: 40m}
      - alertname: WeftCongestion
        eval_time: 50m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, kind: overloaded_link, severity: info}
            exp_annotations:
              summary: The fabric has been congested for half an hour. Run weft health.
  - interval: 1m
    input_series:
      - {series: 'weft_auto_drained_links{job="weft",instance="sm1"}', values: 0 0 1 1}
    alert_rule_test:
      - {alertname: WeftLinkDrained, eval_time: 1m}
      - alertname: WeftLinkDrained
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, severity: warning}
            exp_annotations:
              summary: A link has been drained for its bit errors. Run weft health.
  - interval: 1m
    input_series:
      - {series: 'weft_last_poll_timestamp_seconds{job="weft",instance="sm1"}', values: 0+60x10 600x20}
      - {series: 'weft_poll_period_seconds{job="weft",instance="sm1"}', values: 180x31}
    alert_rule_test:
      - {alertname: WeftPollsStalled, eval_time: 20m}
      - alertname: WeftPollsStalled
        eval_time: 24m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, severity: warning}
            exp_annotations:
              summary: Port counters are no longer being read. Run weft tap.
  - interval: 1m
    input_series:
      - {series: 'weft_last_reload_refused{job="weft",instance="sm1"}', values: 1 1 1 0 1x9}
    alert_rule_test:
      - {alertname: WeftReloadRefused, eval_time: 6m}
      - alertname: WeftReloadRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, severity: warning}
            exp_annotations:
              summary: The files on sm1 are not in force. Run weftd --check-config.
  - interval: 1m
    input_series:
      - {series: 'weft_differing_members{job="weft",instance="sm1"}', values: 1x20}
      - {series: 'weft_differing_members{job="weft",instance="sm2"}', values: 1x20}
    alert_rule_test:
      - {alertname: WeftMembersDiffer, eval_time: 14m}
      - alertname: WeftMembersDiffer
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: weft, severity: warning}
            exp_annotations:
              summary: The members' configurations differ. Run weft status.
  - interval: 1m
    input_series:
      - {series: 'weft_member_connected{job="weft",instance="sm1",member="sm2"}', values: 1 1 0x9}
    alert_rule_test:
      - {alertname: WeftMemberLost, eval_time: 6m}
      - alertname: WeftMemberLost
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, member: sm2, severity: warning}
            exp_annotations:
              summary: sm1 does not hear sm2. Run weft status.
  - interval: 1m
    input_series:
      - {series: 'weft_certificate_expiry_timestamp_seconds{job="weft",instance="sm1",key="cluster_cert_file"}', values: 2592300x10}
    alert_rule_test:
      - {alertname: WeftCertificateExpires, eval_time: 4m}
      - alertname: WeftCertificateExpires
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, key: cluster_cert_file, severity: warning}
            exp_annotations:
              summary: cluster_cert_file expires within 30 days. Renew it, and restart weftd.
  - interval: 1m
    input_series:
      - {series: 'weft_unstored_files{job="weft",instance="sm1"}', values: 0 0 3x9}
    alert_rule_test:
      - {alertname: WeftStateNotStored, eval_time: 6m}
      - alertname: WeftStateNotStored
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: weft, instance: sm1, severity: warning}
            exp_annotations:
              summary: weftd on sm1 cannot write its files. Run weft status.
