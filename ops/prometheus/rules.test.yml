rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy hour, with one failure that the next run mends, fires nothing
    interval: 1m
    input_series:
      - { series: 'dispatch_healthy{manifest="m"}', values: 1x60 }
      - { series: 'dispatch_last_tick_timestamp_seconds{manifest="m"}', values: 0+60x60 }
      - { series: 'dispatch_problems{manifest="m",code="tick-failing"}', values: 0x60 }
      - { series: 'dispatch_job_failing{manifest="m",job_name="a"}', values: 0x9 1 0x50 }
      - { series: 'dispatch_job_missed{manifest="m",job_name="a"}', values: 0x60 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: [] }

  - name: no metrics
    interval: 1m
    input_series:
      - { series: 'dispatch_healthy{manifest="m"}', values: 1 1 stale }
    alert_rule_test:
      - { alertname: DispatchMetricsAbsent, eval_time: 6m, exp_alerts: [] }
      - { alertname: DispatchManifestAbsent, eval_time: 7m, exp_alerts: [] }
      - alertname: DispatchMetricsAbsent
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No metrics come from dispatch. Check `dispatch serve` and the scrape's token.

  - name: one of two manifests vanishes
    interval: 1m
    input_series:
      - { series: 'dispatch_healthy{manifest="stays"}', values: 1x20 }
      - { series: 'dispatch_healthy{manifest="goes"}', values: 1 1 stale }
      - { series: 'dispatch_healthy{manifest="moves",instance="1"}', values: 1 1 stale }
      - { series: 'dispatch_healthy{manifest="moves",instance="2"}', values: _ _ _ 1x17 }
    alert_rule_test:
      - { alertname: DispatchManifestAbsent, eval_time: 6m, exp_alerts: [] }
      - alertname: DispatchManifestAbsent
        eval_time: 7m
        exp_alerts:
          - exp_labels: { manifest: goes, severity: critical }
            exp_annotations:
              summary: No metrics come from goes any more. Check its `dispatch serve` and the scrape's token.

  - name: ticks never start
    interval: 1m
    input_series:
      - { series: 'dispatch_healthy{manifest="m"}', values: 0x10 }
      - { series: 'dispatch_problems{manifest="m",code="no-tick"}', values: 1x10 }
    alert_rule_test:
      - { alertname: DispatchNotTicking, eval_time: 1m, exp_alerts: [] }
      - alertname: DispatchNotTicking
        eval_time: 2m
        exp_alerts:
          - exp_labels: { manifest: m, severity: critical }
            exp_annotations:
              summary: No tick of m has come for minutes. Run `dispatch doctor`.

  - name: ticks stop
    interval: 1m
    input_series:
      - { series: 'dispatch_last_tick_timestamp_seconds{manifest="m"}', values: 0 60 120x10 }
    alert_rule_test:
      - { alertname: DispatchNotTicking, eval_time: 7m, exp_alerts: [] }
      - alertname: DispatchNotTicking
        eval_time: 8m
        exp_alerts:
          - exp_labels: { manifest: m, severity: critical }
            exp_annotations:
              summary: No tick of m has come for minutes. Run `dispatch doctor`.

  - name: two hosts of one store fire each alert once
    interval: 1m
    input_series:
      - { series: 'dispatch_problems{manifest="m",instance="1",code="tick-failing"}', values: 1x5 }
      - { series: 'dispatch_problems{manifest="m",instance="2",code="tick-failing"}', values: 1x5 }
      - { series: 'dispatch_problems{manifest="m",instance="1",code="job-failed"}', values: 1x5 }
      - { series: 'dispatch_job_failing{manifest="m",instance="1",job_name="a"}', values: 1x5 }
      - { series: 'dispatch_job_failing{manifest="m",instance="2",job_name="a"}', values: 1x5 }
      - { series: 'dispatch_job_missed{manifest="m",instance="1",job_name="b"}', values: 1x5 }
      - { series: 'dispatch_job_missed{manifest="m",instance="2",job_name="b"}', values: 1x5 }
    alert_rule_test:
      - alertname: DispatchProblem
        eval_time: 2m
        exp_alerts:
          - exp_labels: { manifest: m, code: tick-failing, severity: critical }
            exp_annotations:
              summary: m has the problem tick-failing. Run `dispatch status`.
      - alertname: DispatchJobFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: { manifest: m, job_name: a, severity: warning }
            exp_annotations:
              summary: a is failing. Run `dispatch history a`.
      - alertname: DispatchJobMissed
        eval_time: 0m
        exp_alerts:
          - exp_labels: { manifest: m, job_name: b, severity: critical }
            exp_annotations:
              summary: b missed a slot, and has not run since. Run `dispatch status`.
