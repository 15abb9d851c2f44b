# Alert rules for the metrics of `dispatch serve`. Test them with: promtool test rules rules.test.yml
groups:
  - name: dispatch
    rules:
      - alert: DispatchMetricsAbsent
        expr: absent(dispatch_healthy)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No metrics come from dispatch. Check `dispatch serve` and the scrape's token.

      # One manifest of several. It is known by its past, so this ends a day after the manifest was last seen.
      - alert: DispatchManifestAbsent
        expr: >
          (max by (manifest) (max_over_time(dispatch_healthy[1d])) unless on (manifest) dispatch_healthy)
          and on () count(dispatch_healthy)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No metrics come from {{ $labels.manifest }} any more. Check its `dispatch serve` and the scrape's token.

      # From the timestamp, so that it also fires for a metrics file that is no longer rewritten.
      # Before the first tick there is no timestamp.
      - alert: DispatchNotTicking
        expr: >
          time() - max by (manifest) (dispatch_last_tick_timestamp_seconds) > 180
          or max by (manifest) (dispatch_problems{code="no-tick"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No tick of {{ $labels.manifest }} has come for minutes. Run `dispatch doctor`.

      # The problems that have no rule of their own, those of later releases included.
      - alert: DispatchProblem
        expr: max by (manifest, code) (dispatch_problems{code!~"no-tick|job-failed|job-missed"}) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.manifest }} has the problem {{ $labels.code }}. Run `dispatch status`."

      - alert: DispatchJobFailing
        expr: max by (manifest, job_name) (dispatch_job_failing) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job_name }} is failing. Run `dispatch history {{ $labels.job_name }}`."

      - alert: DispatchJobMissed
        expr: max by (manifest, job_name) (dispatch_job_missed) == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job_name }} missed a slot, and has not run since. Run `dispatch status`."
