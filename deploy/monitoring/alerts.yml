# Prometheus rules for agents scraped as job "millrace". docs/operations.md says what to do about each.
groups:
  - name: millrace
    rules:
      - alert: MillraceDown
        expr: up{job="millrace"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer; see systemctl status millrace"

      - alert: MillraceRestarting
        expr: changes(process_start_time_seconds{job="millrace"}[30m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps restarting; see journalctl -u millrace"

      - alert: MillraceFlowPaused
        expr: millrace_flow_paused == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Flow {{ $labels.flow }} on {{ $labels.instance }} takes no events; see millrace status"

      - alert: MillraceComponentFailing
        expr: millrace_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.component }} on {{ $labels.instance }} is failing; see millrace status"

      - alert: MillraceSourceBehind
        expr: millrace_pending_age_seconds{kind="source"} > 15 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Source {{ $labels.component }} on {{ $labels.instance }} has been behind for {{ $value | humanizeDuration }}"

      # Keep the limit above the longest hdfs.rollInterval. This one allows for an hour.
      - alert: MillracePublishingLate
        expr: millrace_pending_age_seconds{kind=~"channel|sink"} > 75 * 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Events have waited {{ $value | humanizeDuration }} in {{ $labels.component }} on {{ $labels.instance }}"

      # Losses are mostly found at a start, and so are in a counter's first sample, which increase() cannot see.
      - alert: MillraceEventsLost
        expr: |
          increase(millrace_events_lost_total[1h]) > 0
          or millrace_events_lost_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.kind }} {{ $labels.component }} on {{ $labels.instance }} has lost events; see the agent's log"

      - alert: MillraceLogGap
        expr: |
          increase(millrace_gaps_total[1h]) > 0
          or millrace_gaps_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600
        labels: {severity: critical}
        annotations:
          summary: "A log of source {{ $labels.component }} on {{ $labels.instance }} was gone before it was read"

      - alert: MillraceManyRejects
        expr: |
          sum without (reason) (rate(millrace_events_rejected_total[15m]))
          / rate(millrace_events_in_total[15m]) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} on {{ $labels.instance }} rejects {{ $value | humanizePercentage }} of its events; see millrace rejects"

      - alert: MillraceManyUndated
        expr: rate(millrace_events_undated_total[15m]) / rate(millrace_events_in_total[15m]) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Sink {{ $labels.component }} on {{ $labels.instance }} files {{ $value | humanizePercentage }} of its events under _undated"

      - alert: MillraceHoldingDeletedLogs
        expr: millrace_held_bytes > 2 ^ 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Source {{ $labels.component }} on {{ $labels.instance }} keeps {{ $value | humanize1024 }}B of deleted logs open"

      - alert: MillraceReloadRefused
        expr: millrace_config_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs an older configuration than its file holds; see millrace status"
