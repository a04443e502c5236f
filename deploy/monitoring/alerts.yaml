# Prometheus alert rules. A rule on a share waits for enough verdicts to make it mean something.
groups:
  - name: irislive-service
    rules:
      - alert: IrisliveNotReady
        expr: irislive_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} can give no recorded verdict. Its /readyz says why."
      - alert: IrisliveFailing
        expr: sum(rate(irislive_request_seconds_count{code="internal"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Requests are failing inside the service. Look for errors in its log.
      - alert: IrisliveShedding
        expr: sum by (cause) (rate(irislive_shed_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Requests are being shed for lack of {{ $labels.cause }}. Add replicas, or raise that limit."
      - alert: IrisliveSlow
        expr: histogram_quantile(0.95, sum by (le, stage) (rate(irislive_stage_seconds_bucket{stage=~"queue|audit"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in twenty spends over 0.25 s in the {{ $labels.stage }} stage."
      - alert: IrisliveReloadFailed
        expr: irislive_reload_failed == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use its changed {{ $labels.what }}, so the old ones are still in force."
      - alert: IrisliveModelsDiffer
        expr: count by (kind) (count by (kind, digest) (irislive_active_model)) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replicas serve different {{ $labels.kind }} models. Do they share one database and one release?"

  - name: irislive-drift
    rules:
      - alert: IrisliveManyRetakes
        expr: >
          sum by (reason) (increase(irislive_retakes_total[1h])) / ignoring (reason) group_left ()
          (sum(increase(irislive_verdicts_total[1h])) > 50) > 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Over 15% of captures are retaken for {{ $labels.reason }}. Check the sensors."
      - alert: IrisliveManyAttacks
        expr: >
          sum(increase(irislive_verdicts_total{verdict="attack"}[1h]))
          / (sum(increase(irislive_verdicts_total[1h])) > 50) > 0.1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Over 10% of captures are attacks. Either that is so, or a light or its clock has failed.
      - alert: IrisliveDepthDrifted
        expr: >
          histogram_quantile(0.5, sum by (le, model) (increase(irislive_reflex_depth_bucket[1h])))
          < 0.75 * histogram_quantile(0.5, sum by (le, model) (increase(irislive_reflex_depth_bucket[1d] offset 1h)))
          and sum by (model) (increase(irislive_reflex_depth_count[1h])) > 50
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Reflexes under {{ $labels.model }} are a quarter shallower than the day before. Has a lamp dimmed?"
      - alert: IrisliveLatencyDrifted
        expr: >
          abs(histogram_quantile(0.5, sum by (le, model) (increase(irislive_reflex_latency_seconds_bucket[1h])))
          - histogram_quantile(0.5, sum by (le, model) (increase(irislive_reflex_latency_seconds_bucket[1d] offset 1h)))) > 0.05
          and sum by (model) (increase(irislive_reflex_latency_seconds_count[1h])) > 50
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Reflexes under {{ $labels.model }} start 50 ms off the day before. Has the light's clock slipped?"
      - alert: IrisliveScoreDrifted
        expr: >
          abs(histogram_quantile(0.5, sum by (le, model) (increase(irislive_score_bucket[1h])))
          - histogram_quantile(0.5, sum by (le, model) (increase(irislive_score_bucket[1d] offset 1h)))) > 0.5
          and sum by (model) (increase(irislive_score_count[1h])) > 50
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The median score under {{ $labels.model }} has moved by over 0.5 since the day before."
