# promtool test rules alerts_test.yml
# In each case the host "bad" must fire, and the host "good" comes close and must not.
rule_files: [alerts.yml]
tests:
  - name: MillraceDown
    interval: 1m
    input_series:
      - {series: 'up{instance="bad",job="millrace"}', values: 0x10}
      - {series: 'up{instance="good",job="millrace"}', values: 1x2 0x10}
      - {series: 'up{instance="good",job="node"}', values: 0x10}
    alert_rule_test:
      - {alertname: MillraceDown, eval_time: 4m}
      - alertname: MillraceDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, job: millrace, severity: critical}
            exp_annotations: {summary: "bad does not answer; see systemctl status millrace"}

  - name: MillraceRestarting
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{instance="bad",job="millrace"}', values: 0+60x10}
      - {series: 'process_start_time_seconds{instance="good",job="millrace"}', values: 0 60 120 180x10}
    alert_rule_test:
      - {alertname: MillraceRestarting, eval_time: 3m}
      - alertname: MillraceRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: bad, job: millrace, severity: warning}
            exp_annotations: {summary: "bad keeps restarting; see journalctl -u millrace"}

  - name: MillraceFlowPaused
    interval: 1m
    input_series:
      - {series: 'millrace_flow_paused{instance="bad",flow="c1"}', values: 1x10}
      - {series: 'millrace_flow_paused{instance="good",flow="c1"}', values: 1x3 0 1x5}
    alert_rule_test:
      - {alertname: MillraceFlowPaused, eval_time: 4m}
      - alertname: MillraceFlowPaused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, flow: c1, severity: critical}
            exp_annotations: {summary: "Flow c1 on bad takes no events; see millrace status"}

  - name: MillraceComponentFailing
    interval: 1m
    input_series:
      - {series: 'millrace_failing{instance="bad",kind="sink",component="k1"}', values: 1x15}
      - {series: 'millrace_failing{instance="good",kind="sink",component="k1"}', values: 1x8 0x6}
    alert_rule_test:
      - {alertname: MillraceComponentFailing, eval_time: 9m}
      - alertname: MillraceComponentFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {instance: bad, kind: sink, component: k1, severity: warning}
            exp_annotations: {summary: "The sink k1 on bad is failing; see millrace status"}

  - name: MillraceSourceBehind
    interval: 1m
    input_series:
      - {series: 'millrace_pending_age_seconds{instance="bad",kind="source",component="r1"}', values: 0+60x30}
      - {series: 'millrace_pending_age_seconds{instance="good",kind="source",component="r1"}', values: 840x30}
      - {series: 'millrace_pending_age_seconds{instance="good",kind="sink",component="k1"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: MillraceSourceBehind, eval_time: 20m}
      - alertname: MillraceSourceBehind
        eval_time: 22m
        exp_alerts:
          - exp_labels: {instance: bad, kind: source, component: r1, severity: warning}
            exp_annotations: {summary: "Source r1 on bad has been behind for 22m 0s"}

  - name: MillracePublishingLate
    interval: 1m
    input_series:
      - {series: 'millrace_pending_age_seconds{instance="bad",kind="sink",component="k1"}', values: 0+60x90}
      - {series: 'millrace_pending_age_seconds{instance="good",kind="sink",component="k1"}', values: 0+60x60 0+60x30}
      - {series: 'millrace_pending_age_seconds{instance="good",kind="source",component="r1"}', values: 0+60x90}
    alert_rule_test:
      - {alertname: MillracePublishingLate, eval_time: 80m}
      - alertname: MillracePublishingLate
        eval_time: 82m
        exp_alerts:
          - exp_labels: {instance: bad, kind: sink, component: k1, severity: critical}
            exp_annotations: {summary: "Events have waited 1h 22m 0s in k1 on bad"}

  - name: MillraceEventsLost
    interval: 1m
    input_series:
      - {series: 'millrace_events_lost_total{instance="bad",kind="sink",component="k1"}', values: 0x80 1x90}
      - {series: 'process_start_time_seconds{instance="bad"}', values: 0x170}
      - {series: 'millrace_events_lost_total{instance="bad-at-start",kind="sink",component="k1"}', values: _x80 1x90}
      - {series: 'process_start_time_seconds{instance="bad-at-start"}', values: _x80 4800x90}
      - {series: 'millrace_events_lost_total{instance="good",kind="sink",component="k1"}', values: 1x170}
      - {series: 'process_start_time_seconds{instance="good"}', values: 0x170}
    alert_rule_test:
      - {alertname: MillraceEventsLost, eval_time: 70m}
      - {alertname: MillraceEventsLost, eval_time: 160m}
      - alertname: MillraceEventsLost
        eval_time: 90m
        exp_alerts:
          - exp_labels: {instance: bad, kind: sink, component: k1, severity: critical}
            exp_annotations: {summary: "The sink k1 on bad has lost events; see the agent's log"}
          - exp_labels: {instance: bad-at-start, kind: sink, component: k1, severity: critical}
            exp_annotations: {summary: "The sink k1 on bad-at-start has lost events; see the agent's log"}

  - name: MillraceLogGap
    interval: 1m
    input_series:
      - {series: 'millrace_gaps_total{instance="bad",kind="source",component="r1"}', values: 0x80 1x90}
      - {series: 'process_start_time_seconds{instance="bad"}', values: 0x170}
      - {series: 'millrace_gaps_total{instance="bad-at-start",kind="source",component="r1"}', values: _x80 1x90}
      - {series: 'process_start_time_seconds{instance="bad-at-start"}', values: _x80 4800x90}
      - {series: 'millrace_gaps_total{instance="good",kind="source",component="r1"}', values: 1x170}
      - {series: 'process_start_time_seconds{instance="good"}', values: 0x170}
    alert_rule_test:
      - {alertname: MillraceLogGap, eval_time: 70m}
      - {alertname: MillraceLogGap, eval_time: 160m}
      - alertname: MillraceLogGap
        eval_time: 90m
        exp_alerts:
          - exp_labels: {instance: bad, kind: source, component: r1, severity: critical}
            exp_annotations: {summary: "A log of source r1 on bad was gone before it was read"}
          - exp_labels: {instance: bad-at-start, kind: source, component: r1, severity: critical}
            exp_annotations: {summary: "A log of source r1 on bad-at-start was gone before it was read"}

  - name: MillraceManyRejects
    interval: 1m
    input_series:
      - {series: 'millrace_events_rejected_total{instance="bad",kind="interceptor",component="r1.clean",reason="a"}', values: 0+4x40}
      - {series: 'millrace_events_rejected_total{instance="bad",kind="interceptor",component="r1.clean",reason="b"}', values: 0+4x40}
      - {series: 'millrace_events_in_total{instance="bad",kind="interceptor",component="r1.clean"}', values: 0+100x40}
      - {series: 'millrace_events_rejected_total{instance="good",kind="interceptor",component="r1.clean",reason="a"}', values: 0+4x40}
      - {series: 'millrace_events_in_total{instance="good",kind="interceptor",component="r1.clean"}', values: 0+100x40}
    alert_rule_test:
      - {alertname: MillraceManyRejects, eval_time: 10m}
      - alertname: MillraceManyRejects
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, kind: interceptor, component: r1.clean, severity: warning}
            exp_annotations: {summary: "r1.clean on bad rejects 8% of its events; see millrace rejects"}

  - name: MillraceManyUndated
    interval: 1m
    input_series:
      - {series: 'millrace_events_undated_total{instance="bad",kind="sink",component="k1"}', values: 0+20x40}
      - {series: 'millrace_events_in_total{instance="bad",kind="sink",component="k1"}', values: 0+1000x40}
      - {series: 'millrace_events_undated_total{instance="good",kind="sink",component="k1"}', values: 0+9x40}
      - {series: 'millrace_events_in_total{instance="good",kind="sink",component="k1"}', values: 0+1000x40}
    alert_rule_test:
      - {alertname: MillraceManyUndated, eval_time: 10m}
      - alertname: MillraceManyUndated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: bad, kind: sink, component: k1, severity: warning}
            exp_annotations: {summary: "Sink k1 on bad files 2% of its events under _undated"}

  - name: MillraceHoldingDeletedLogs
    interval: 1m
    input_series:
      - {series: 'millrace_held_bytes{instance="bad",kind="source",component="r1"}', values: 2147483648x20}
      - {series: 'millrace_held_bytes{instance="good",kind="source",component="r1"}', values: 1000000000x20}
    alert_rule_test:
      - {alertname: MillraceHoldingDeletedLogs, eval_time: 14m}
      - alertname: MillraceHoldingDeletedLogs
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: bad, kind: source, component: r1, severity: warning}
            exp_annotations: {summary: "Source r1 on bad keeps 2GiB of deleted logs open"}

  - name: MillraceReloadRefused
    interval: 1m
    input_series:
      - {series: 'millrace_config_reload_failed{instance="bad"}', values: 1x10}
      - {series: 'millrace_config_reload_failed{instance="good"}', values: 1x3 0x6}
    alert_rule_test:
      - {alertname: MillraceReloadRefused, eval_time: 4m}
      - alertname: MillraceReloadRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad runs an older configuration than its file holds; see millrace status"}
