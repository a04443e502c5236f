# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a healthy service raises nothing, and then every fault raises its alert
    interval: 5m
    # Three good hours, and then three bad ones.
    input_series:
      - {series: 'irislive_ready{instance="a"}', values: 1x35 0x36}
      - {series: 'irislive_reload_failed{instance="a",what="keys"}', values: 0x35 1x36}
      - {series: 'irislive_active_model{instance="a",kind="reflex",digest="1"}', values: 1x72}
      - {series: 'irislive_active_model{instance="b",kind="reflex",digest="2"}', values: _x36 1x36}
      - {series: 'irislive_request_seconds_count{code="internal"}', values: 0x35 0+10x36}
      - {series: 'irislive_shed_total{cause="memory"}', values: 0x35 0+100x36}
      - {series: 'irislive_stage_seconds_bucket{stage="audit",le="0.25"}', values: 0+100x35 3500x36}
      - {series: 'irislive_stage_seconds_bucket{stage="audit",le="1"}', values: 0+100x72}
      - {series: 'irislive_stage_seconds_bucket{stage="audit",le="+Inf"}', values: 0+100x72}
      - {series: 'irislive_verdicts_total{verdict="live"}', values: 0+100x72}
      - {series: 'irislive_verdicts_total{verdict="attack"}', values: 0+1x35 35+30x36}
      - {series: 'irislive_retakes_total{reason="blurred"}', values: 0+2x35 70+40x36}
      - {series: 'irislive_reflex_depth_bucket{model="m",le="0.1"}', values: 0x35 0+100x36}
      - {series: 'irislive_reflex_depth_bucket{model="m",le="0.4"}', values: 0+100x72}
      - {series: 'irislive_reflex_depth_bucket{model="m",le="+Inf"}', values: 0+100x72}
      - {series: 'irislive_reflex_depth_count{model="m"}', values: 0+100x72}
      - {series: 'irislive_reflex_latency_seconds_bucket{model="m",le="0.1"}', values: 0x35 0+100x36}
      - {series: 'irislive_reflex_latency_seconds_bucket{model="m",le="0.4"}', values: 0+100x72}
      - {series: 'irislive_reflex_latency_seconds_bucket{model="m",le="+Inf"}', values: 0+100x72}
      - {series: 'irislive_reflex_latency_seconds_count{model="m"}', values: 0+100x72}
      - {series: 'irislive_score_bucket{model="m",le="1"}', values: 0x35 0+100x36}
      - {series: 'irislive_score_bucket{model="m",le="3"}', values: 0+100x72}
      - {series: 'irislive_score_bucket{model="m",le="+Inf"}', values: 0+100x72}
      - {series: 'irislive_score_count{model="m"}', values: 0+100x72}
    promql_expr_test:
      - {expr: count(ALERTS), eval_time: 170m, exp_samples: []}
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 270m
        exp_samples: [{labels: "{}", value: 11}]
