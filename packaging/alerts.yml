# Prometheus alert rules for chatquota. They expect its scrape job to be named "chatquota".
# Send them by a route that does not pass through the gateway.
groups:
  - name: chatquota
    rules:
      - alert: ChatquotaSilent
        expr: up{job="chatquota"} == 0 or absent(up{job="chatquota"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The gateway does not answer, so messages are not reaching Google Chat.

      - alert: ChatquotaNotRecording
        expr: time() - chatquota_last_recorded_timestamp_seconds > 120
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The gateway cannot write its database, so it turns webhooks away. Check the disk.

      # The second test keeps a short burst, which may have no projected end yet, from firing it.
      - alert: ChatquotaSlowToClear
        expr: chatquota_clear_in_seconds > 300 and chatquota_oldest_waiting_seconds > 60
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: >-
            Calls are late, and will not have gone in five minutes.
            "chatquota status" says what holds them, and whether merging would help.

      - alert: ChatquotaOldBacklog
        expr: chatquota_oldest_waiting_seconds > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            A call has waited for {{ $value | humanizeDuration }}.
            "chatquota status" says what holds it.

      - alert: ChatquotaProjectNearQuota
        expr: chatquota_project_quota_used_ratio > 0.8
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: >-
            Project {{ $labels.project }} uses {{ $value | humanizePercentage }} of its quota
            {{ $labels.quota }}. "chatquota usage projects/{{ $labels.project }}" shows the trend.

      # The age keeps a steady stream of urgent calls, each of which leaves at once, from firing it.
      - alert: ChatquotaUrgentWaiting
        expr: chatquota_urgent_waiting_calls > 0 unless chatquota_oldest_urgent_seconds < 30
        for: 30s
        labels:
          severity: critical
        annotations:
          summary: >-
            Urgent calls that wait: {{ $value }}, the oldest for a minute or more.
            "chatquota status" says what holds them.

      # One alert for each space, and one for the calls to no space or to a space with no series.
      - alert: ChatquotaDeadCalls
        expr: >-
          chatquota_space_dead_calls > 0 or
          chatquota_dead_calls
            - (sum without (space) (chatquota_space_dead_calls) or 0 * chatquota_dead_calls) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            Calls that were not delivered
            {{- with $labels.space }} to spaces/{{ . }}
            {{- with printf "chatquota_space_info{space=%q,label!=''}" . | query }}
            ({{ first . | label "label" }}){{ end }}{{ end }}: {{ $value }}.
            "chatquota queue list {{ with $labels.space }}spaces/{{ . }} {{ end }}--dead" says why.
