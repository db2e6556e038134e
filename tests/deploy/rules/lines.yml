# For `promtool test rules`. Series have one value a minute, from minute 0.
rule_files: [../../../deploy/prometheus/rules/lines.yml]
evaluation_interval: 1m

tests:
  - name: a limit alert is one alert, outlives a worker, and ends when the line's does
    interval: 1m
    input_series:
      - { series: 'up{job="defectwatch", instance="a"}', values: 1 1 1 0 0 0 }
      - { series: 'up{job="defectwatch", instance="b"}', values: 1x5 }
      - { series: 'defectwatch_store_up{job="defectwatch", instance="a"}', values: 1 1 1 stale }
      - { series: 'defectwatch_store_up{job="defectwatch", instance="b"}', values: 1x5 }
      - series: defectwatch_alert_firing{job="defectwatch", instance="a", line="smt", rule="limit"}
        values: 0 1 1 stale
      - series: defectwatch_alert_firing{job="defectwatch", instance="b", line="smt", rule="limit"}
        values: 0 1 1 1 0 0
      - series: defectwatch_defect_rate{job="defectwatch", instance="a", line="smt"}
        values: 0.01 0.059 0.059 stale
      - series: defectwatch_defect_rate{job="defectwatch", instance="b", line="smt"}
        values: 0.01 0.059 0.059 0.059 0.01 0.01
      - series: defectwatch_line_info{job="defectwatch", instance="a", line="smt", model="beta"}
        values: 1 1 1 stale
      - series: defectwatch_line_info{job="defectwatch", instance="b", line="smt", model="beta"}
        values: 1x5
    alert_rule_test:
      - { eval_time: 0m, alertname: LineAboveLimit }
      - eval_time: 1m
        alertname: LineAboveLimit
        exp_alerts: &above
          - exp_labels: { job: defectwatch, line: smt, model: beta, rule: limit, severity: critical }
            exp_annotations:
              summary: The defect rate of "smt" is above its limit
              description: It is about 5.9%.
      - { eval_time: 3m, alertname: LineAboveLimit, exp_alerts: *above }
      - { eval_time: 3m, alertname: LineAboveWarningLevel }
      - { eval_time: 4m, alertname: LineAboveLimit }

  - name: a Gamma line's rate is not a percentage, and its name stays on one line
    interval: 1m
    input_series:
      - series: defectwatch_alert_firing{job="defectwatch", instance="a", line="a\nb", rule="warn"}
        values: 1
      - { series: 'defectwatch_defect_rate{job="defectwatch", instance="a", line="a\nb"}', values: 2.4567 }
      - series: defectwatch_line_info{job="defectwatch", instance="a", line="a\nb", model="gamma"}
        values: 1
    alert_rule_test:
      - eval_time: 0m
        alertname: LineAboveWarningLevel
        exp_alerts:
          - exp_labels: { job: defectwatch, line: "a\nb", model: gamma, rule: warn, severity: warning }
            exp_annotations:
              summary: The defect rate of "a\nb" is above its warning level
              description: It is about 2.46 per unit of exposure.

  - name: losing the store, then the service, is no all-clear; only the service's word is
    interval: 1m
    input_series:
      - { series: 'up{job="defectwatch", instance="a"}', values: 1x9 stale _x18 1x2 }
      - { series: 'defectwatch_store_up{job="defectwatch", instance="a"}', values: 1 0x8 stale _x18 1x2 }
      - { series: 'up{job="defectwatch-other", instance="b"}', values: 1x40 }
      - { series: 'defectwatch_store_up{job="defectwatch-other", instance="b"}', values: 1x40 }
      - series: defectwatch_alert_firing{job="defectwatch", instance="a", line="smt", rule="limit"}
        values: 1 stale
      - series: defectwatch_alert_firing{job="defectwatch", instance="a", line="smt", rule="warn"}
        values: 1 stale
      - series: defectwatch_alert_firing{job="defectwatch", instance="a", line="smt", rule="silent"}
        values: 1 stale
      - series: defectwatch_alert_firing{job="defectwatch", instance="a", line="aoi", rule="no_defects"}
        values: 1 stale
      - series: defectwatch_alert_unacknowledged_seq{job="defectwatch", instance="a", line="smt", rule="outlier"}
        values: 7 stale
      - { series: 'defectwatch_defect_rate{job="defectwatch", instance="a", line="smt"}', values: 0.06 stale }
      - series: defectwatch_line_info{job="defectwatch", instance="a", line="smt", model="beta"}
        values: 1 stale
    promql_expr_test:
      - { eval_time: 0m, expr: count(ALERTS), exp_samples: [{ labels: "{}", value: 5 }] }
      - { eval_time: 5m, expr: count(ALERTS), exp_samples: [{ labels: "{}", value: 5 }] }
      - { eval_time: 25m, expr: count(ALERTS), exp_samples: [{ labels: "{}", value: 5 }] }
      - { eval_time: 30m, expr: count(ALERTS), exp_samples: [] }
    alert_rule_test:
      - eval_time: 25m
        alertname: LineAboveLimit
        exp_alerts:
          - exp_labels: { job: defectwatch, line: smt, model: beta, rule: limit, severity: critical }
            exp_annotations:
              summary: The defect rate of "smt" is above its limit
              description: Its present rate is unknown, as defectwatch cannot be read.
      - eval_time: 25m
        alertname: LineSilent
        exp_alerts:
          - exp_labels: { job: defectwatch, line: smt, rule: silent, severity: warning }
            exp_annotations:
              summary: '"smt" has stopped sending events'
              description: Check the line, its inspection and whatever sends its events.
      - eval_time: 25m
        alertname: LineFindsNoDefects
        exp_alerts:
          - exp_labels: { job: defectwatch, line: aoi, rule: no_defects, severity: warning }
            exp_annotations:
              summary: '"aoi" has gone too long without a defect'
              description: Check the inspection. One that has failed passes everything.

  - name: each new one-off alert is a new alert, and acknowledging ends it
    interval: 1m
    input_series:
      - series: defectwatch_alert_unacknowledged_seq{job="defectwatch", instance="a", line="fill", rule="bad_lot"}
        values: 40 12000000 stale
      - series: defectwatch_alert_unacknowledged_seq{job="defectwatch", instance="b", line="fill", rule="bad_lot"}
        values: 40 40 stale
      - series: defectwatch_alert_unacknowledged_seq{job="defectwatch", instance="a", line="fill", rule="limit"}
        values: 30x3
      - series: defectwatch_alert_unacknowledged_seq{job="defectwatch", instance="a", line="fill", rule="shift_down"}
        values: _x3 9 stale
      - series: defectwatch_alert_unacknowledged_seq{job="defectwatch", instance="a", line="fill", rule="drift"}
        values: _x4 50
    alert_rule_test:
      - eval_time: 0m
        alertname: LineOneOffAlert
        exp_alerts:
          - exp_labels: { job: defectwatch, line: fill, rule: bad_lot, seq: "40", severity: warning }
            exp_annotations:
              summary: '"fill" had a lot clearly above its limit'
              description: Seen at event 40. Acknowledge it on the board to end it.
      - eval_time: 1m
        alertname: LineOneOffAlert
        exp_alerts:
          - exp_labels: { job: defectwatch, line: fill, rule: bad_lot, seq: "12000000", severity: warning }
            exp_annotations:
              summary: '"fill" had a lot clearly above its limit'
              description: Seen at event 12000000. Acknowledge it on the board to end it.
      - { eval_time: 2m, alertname: LineOneOffAlert }
      - eval_time: 3m
        alertname: LineOneOffAlert
        exp_alerts:
          - exp_labels: { job: defectwatch, line: fill, rule: shift_down, seq: "9", severity: info }
            exp_annotations:
              summary: '"fill" had a fall in its defect rate'
              description: Seen at event 9. Acknowledge it on the board to end it.
      - eval_time: 4m
        alertname: LineOneOffAlert
        exp_alerts:
          - exp_labels: { job: defectwatch, line: fill, rule: drift, seq: "50", severity: warning }
            exp_annotations:
              summary: '"fill" had a creeping rise in its defect rate'
              description: Seen at event 50. Acknowledge it on the board to end it.
