# For `promtool test rules`. Series have one value a minute from minute 0, unless `interval` differs.
rule_files: [../../../deploy/prometheus/rules/service.yml]
evaluation_interval: 1m

tests:
  - name: one worker down is a warning; all down, or gone from DNS, is critical
    interval: 1m
    input_series:
      - { series: 'up{job="defectwatch", instance="a"}', values: 1 0x13 stale }
      - { series: 'up{job="defectwatch", instance="b"}', values: 1x9 0x4 stale _x14 1x1 }
      - { series: 'up{job="defectwatch-other", instance="c"}', values: 1x40 }
      - { series: 'up{job="node", instance="d"}', values: 0x40 }
    alert_rule_test:
      - { eval_time: 4m, alertname: DefectwatchWorkerDown }
      - eval_time: 7m
        alertname: DefectwatchWorkerDown
        exp_alerts:
          - exp_labels: { job: defectwatch, instance: a, severity: warning }
            exp_annotations:
              summary: The worker at a does not answer
              description: Others do, and they take over its lines.
      - { eval_time: 10m, alertname: DefectwatchDown }
      - eval_time: 11m
        alertname: DefectwatchDown
        exp_alerts: &down
          - exp_labels: { job: defectwatch, severity: critical }
            exp_annotations: &nobody
              summary: No defectwatch worker answers
              description: No line is being watched. Read the workers' logs.
      - { eval_time: 11m, alertname: DefectwatchWorkerDown }
      - { eval_time: 28m, alertname: DefectwatchDown, exp_alerts: *down }
      - { eval_time: 31m, alertname: DefectwatchDown }

  - name: no worker was ever found
    alert_rule_test:
      - eval_time: 2m
        alertname: DefectwatchDown
        exp_alerts: [{ exp_labels: { severity: critical }, exp_annotations: *nobody }]

  - name: one worker loses the store, and then the other does
    interval: 1m
    input_series:
      - { series: 'defectwatch_store_up{job="defectwatch", instance="a"}', values: 0x14 }
      - { series: 'defectwatch_store_up{job="defectwatch", instance="b"}', values: 1x9 0x4 }
      - { series: 'defectwatch_ready{job="defectwatch", instance="a"}', values: 0x14 }
      - { series: 'defectwatch_ready{job="defectwatch", instance="b"}', values: 1x9 0x4 }
    alert_rule_test:
      - { eval_time: 9m, alertname: DefectwatchStoreDown }
      - { eval_time: 9m, alertname: DefectwatchNotReady }
      - eval_time: 9m
        alertname: DefectwatchWorkerNotReady
        exp_alerts:
          - exp_labels: { job: defectwatch, instance: a, severity: warning }
            exp_annotations: { summary: The worker at a is not ready, description: Its /readyz says why. }
      - { eval_time: 12m, alertname: DefectwatchWorkerNotReady }
      - eval_time: 12m
        alertname: DefectwatchStoreDown
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: critical }
            exp_annotations:
              summary: No defectwatch worker can reach the store
              description: Nothing is counted until it is back. Run `defectwatch doctor`.
      - eval_time: 12m
        alertname: DefectwatchNotReady
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: critical }
            exp_annotations:
              summary: No defectwatch worker is ready
              description: /readyz on a worker says why. Run `defectwatch doctor`.

  - name: two workers do 1,200 events a minute; a lag of 1,000 is under a minute, and 1,500 is over
    interval: 10s
    input_series:
      - series: defectwatch_lag_events{job="defectwatch", instance="a", topic="t", partition="0"}
        values: 1000x59 1500x59
      - series: defectwatch_lag_events{job="defectwatch", instance="b", topic="t", partition="0"}
        values: 1000x59 1500x59
      - { series: 'defectwatch_events_total{job="defectwatch", instance="a"}', values: 0+100x120 }
      - { series: 'defectwatch_events_total{job="defectwatch", instance="b"}', values: 0+50x120 }
      - { series: 'defectwatch_repeats_total{job="defectwatch", instance="a"}', values: 0x120 }
      - { series: 'defectwatch_repeats_total{job="defectwatch", instance="b"}', values: 0+50x120 }
      - { series: 'defectwatch_rejects_total{job="defectwatch", instance="a"}', values: 0x120 }
      - { series: 'defectwatch_rejects_total{job="defectwatch", instance="b"}', values: 0x120 }
    alert_rule_test:
      - { eval_time: 9m, alertname: DefectwatchLagging }
      - { eval_time: 14m, alertname: DefectwatchLagging }
      - eval_time: 16m
        alertname: DefectwatchLagging
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: warning }
            exp_annotations:
              summary: defectwatch is over a minute behind
              description: 1500 events are waiting, so alerts come late.

  - name: rejects are seen even if they came before a worker's first scrape
    interval: 1m
    input_series:
      - { series: 'defectwatch_rejects_total{job="defectwatch", instance="a"}', values: 3x24 4x30 }
      - { series: 'process_start_time_seconds{job="defectwatch", instance="a"}', values: 0x60 }
    alert_rule_test:
      - eval_time: 1m
        alertname: DefectwatchRejectingEvents
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: warning }
            exp_annotations:
              summary: defectwatch is rejecting events
              description: About 3 in 15 minutes were not counted. `defectwatch rejects` says why.
      - { eval_time: 20m, alertname: DefectwatchRejectingEvents }
      - eval_time: 30m
        alertname: DefectwatchRejectingEvents
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: warning }
            exp_annotations:
              summary: defectwatch is rejecting events
              description: About 1 in 15 minutes were not counted. `defectwatch rejects` says why.
      - { eval_time: 45m, alertname: DefectwatchRejectingEvents }

  - name: one failed notification is nothing, and an address that keeps failing is an outage
    interval: 30s
    input_series:
      - series: defectwatch_notify_failing{job="defectwatch", instance="a", address="notify[0] (json)"}
        values: 0 1 0x18 1x20
      - series: defectwatch_notify_failing{job="defectwatch", instance="b", address="notify[0] (json)"}
        values: 0 1 0x18 1x20
      - series: defectwatch_notify_failing{job="defectwatch", instance="a", address="notify[1] (json)"}
        values: 0x40
    alert_rule_test:
      - { eval_time: 2m, alertname: DefectwatchNotificationsFailing }
      - { eval_time: 9m, alertname: DefectwatchNotificationsFailing }
      - eval_time: 18m
        alertname: DefectwatchNotificationsFailing
        exp_alerts:
          - exp_labels: { job: defectwatch, address: "notify[0] (json)", severity: critical }
            exp_annotations:
              summary: defectwatch's messages are not reaching notify[0] (json)
              description: The board and `defectwatch doctor` say why.

  - name: an archive that one worker cannot reach is told after ten minutes
    interval: 1m
    input_series:
      - { series: 'defectwatch_archive_up{job="defectwatch", instance="a"}', values: 1x20 }
      - { series: 'defectwatch_archive_up{job="defectwatch", instance="b"}', values: 1 0x19 }
    alert_rule_test:
      - { eval_time: 9m, alertname: DefectwatchArchiveDown }
      - eval_time: 12m
        alertname: DefectwatchArchiveDown
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: warning }
            exp_annotations:
              summary: defectwatch cannot keep its archive up to date
              description: Nothing is lost, but reports wait. The worker's log says why.

  - name: lines past the cap are counted once
    interval: 1m
    input_series:
      - { series: 'defectwatch_lines_left_out{job="defectwatch", instance="a"}', values: 0x9 70x9 }
      - { series: 'defectwatch_lines_left_out{job="defectwatch", instance="b"}', values: 0x9 70x9 }
    alert_rule_test:
      - { eval_time: 9m, alertname: DefectwatchLinesLeftOut }
      - eval_time: 16m
        alertname: DefectwatchLinesLeftOut
        exp_alerts:
          - exp_labels: { job: defectwatch, severity: warning }
            exp_annotations:
              summary: 70 lines have no metrics
              description: >-
                Check that `line` does not hold a serial number, or raise `max_metric_lines` under
                [service].
