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

  - name: dead calls name their space, and those with no space are told too
    interval: 1m
    input_series:
      - {series: chatquota_dead_calls, values: 3 7}
      - {series: 'chatquota_space_dead_calls{space="A"}', values: 2 2}
      - {series: 'chatquota_space_dead_calls{space="B"}', values: 1 1}
      - {series: 'chatquota_space_dead_calls{space="C"}', values: 0 0}
      - {series: 'chatquota_space_info{space="A",label="On call"}', values: 1 1}
      - {series: 'chatquota_space_info{space="B"}', values: 1 1}
    alert_rule_test:
      - eval_time: 0m
        alertname: ChatquotaDeadCalls
        exp_alerts:
          - &labelled
            exp_labels: {severity: warning, space: A}
            exp_annotations:
              summary: >-
                Calls that were not delivered to spaces/A (On call): 2.
                "chatquota queue list spaces/A --dead" says why.
          - &unlabelled
            exp_labels: {severity: warning, space: B}
            exp_annotations:
              summary: >-
                Calls that were not delivered to spaces/B: 1.
                "chatquota queue list spaces/B --dead" says why.
      - eval_time: 1m
        alertname: ChatquotaDeadCalls
        exp_alerts:
          - *labelled
          - *unlabelled
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 'Calls that were not delivered: 4. "chatquota queue list --dead" says why.'

  - name: a project that stays near its quota, but not one busy minute
    interval: 1m
    input_series:
      - series: 'chatquota_project_quota_used_ratio{project="bot",quota="project_message_writes"}'
        values: 0.1 1 0.1 0.85 0.9 0.9 0.5
    alert_rule_test:
      - {eval_time: 1m, alertname: ChatquotaProjectNearQuota}
      - {eval_time: 4m, alertname: ChatquotaProjectNearQuota}
      - eval_time: 5m
        alertname: ChatquotaProjectNearQuota
        exp_alerts:
          - exp_labels: {severity: warning, project: bot, quota: project_message_writes}
            exp_annotations:
              summary: >-
                Project bot uses 90% of its quota project_message_writes.
                "chatquota usage projects/bot" shows the trend.
      - {eval_time: 6m, alertname: ChatquotaProjectNearQuota}

  - name: an urgent call that waits, but not a stream of them that flows
    interval: 1m
    input_series:
      - {series: chatquota_urgent_waiting_calls, values: 1 2 1 1 2 0}
      - {series: chatquota_oldest_urgent_seconds, values: 1 2 1 40 100 0}
    alert_rule_test:
      - {eval_time: 2m, alertname: ChatquotaUrgentWaiting}
      - eval_time: 4m
        alertname: ChatquotaUrgentWaiting
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: >-
                Urgent calls that wait: 2, the oldest for a minute or more.
                "chatquota status" says what holds them.
      - {eval_time: 5m, alertname: ChatquotaUrgentWaiting}
