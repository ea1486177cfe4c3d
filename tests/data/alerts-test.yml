# For "promtool test rules".
rule_files: [../../packaging/alerts.yml]
evaluation_interval: 1m
tests:
  - name: a restart is no alarm, but a gateway that stays down is
    interval: 1m
    input_series:
      - {series: 'up{job="chatquota"}', values: 1 0 1 1 0 0 0}
    alert_rule_test:
      - {eval_time: 1m, alertname: ChatquotaSilent}
      - {eval_time: 5m, alertname: ChatquotaSilent}
      - eval_time: 6m
        alertname: ChatquotaSilent
        exp_alerts: &silent
          - exp_labels: {job: chatquota, severity: critical}
            exp_annotations:
              summary: The gateway does not answer, so messages are not reaching Google Chat.

  - name: so is one that is not scraped at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 2m, alertname: ChatquotaSilent, exp_alerts: *silent}

  - name: a database that stops taking writes
    interval: 1m
    input_series:
      - {series: chatquota_last_recorded_timestamp_seconds, values: 0+60x9 600x10}
    alert_rule_test:
      - {eval_time: 12m, alertname: ChatquotaNotRecording}
      - eval_time: 15m
        alertname: ChatquotaNotRecording
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The gateway cannot write its database, so it turns webhooks away. Check the disk.

  - name: a backlog that grows old, and then clears
    interval: 1m
    input_series:
      - {series: chatquota_oldest_waiting_seconds, values: 0+60x20 0}
    alert_rule_test:
      - {eval_time: 15m, alertname: ChatquotaOldBacklog}
      - eval_time: 16m
        alertname: ChatquotaOldBacklog
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A call has waited for 16m 0s. "chatquota status" says what holds it.
      - {eval_time: 21m, alertname: ChatquotaOldBacklog}

  - name: a storm of 600 is told in its third minute, and a short burst not at all
    interval: 1m
    input_series:
      - {series: chatquota_clear_in_seconds, values: 0 Inf 510-60x8 0 Inf Inf 20 0}
      - {series: chatquota_oldest_waiting_seconds, values: 0 27+54x9 0 5 10 15 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: ChatquotaSlowToClear}
      - eval_time: 3m
        alertname: ChatquotaSlowToClear
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: >-
                Calls are late, and will not have gone in five minutes.
                "chatquota status" says what holds them, and whether merging would help.
      - {eval_time: 6m, alertname: ChatquotaSlowToClear}
      - {eval_time: 13m, alertname: ChatquotaSlowToClear}

  - name: dead calls, until they are retried or dropped
    interval: 1m
    input_series:
      - {series: chatquota_dead_calls, values: 0 3 0}
    alert_rule_test:
      - {eval_time: 0m, alertname: ChatquotaDeadCalls}
      - eval_time: 1m
        alertname: ChatquotaDeadCalls
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Calls that were not delivered: 3. "chatquota queue list --dead" says why.'
      - {eval_time: 2m, alertname: ChatquotaDeadCalls}
