# Counters are each worker's own, and are summed. Lag, the outbox and the number of lines are the
# whole deployment's on each worker, so they take `max`.
groups:
  - name: defectwatch-service
    rules:
      # A stopped container leaves DNS, so its `up` vanishes instead of falling to 0.
      - alert: DefectwatchDown
        expr: |
          group by (job) (last_over_time(up{job=~"defectwatch.*"}[1d])) unless on (job) up == 1
          or absent(last_over_time(up{job=~"defectwatch.*"}[1d]))
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No defectwatch worker answers
          description: No line is being watched. Read the workers' logs.

      - alert: DefectwatchWorkerDown
        expr: up{job=~"defectwatch.*"} == 0 and on (job) up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The worker at {{ $labels.instance }} does not answer
          description: Others do, and they take over its lines.

      - alert: DefectwatchStoreDown
        expr: max by (job) (defectwatch_store_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No defectwatch worker can reach the store
          description: Nothing is counted until it is back. Run `defectwatch doctor`.

      - alert: DefectwatchNotReady
        expr: max by (job) (defectwatch_ready) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No defectwatch worker is ready
          description: /readyz on a worker says why. Run `defectwatch doctor`.

      - alert: DefectwatchWorkerNotReady
        expr: defectwatch_ready == 0 and on (job) defectwatch_ready == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The worker at {{ $labels.instance }} is not ready
          description: Its /readyz says why.

      # More is waiting than was done in the last minute, which suits a plant of any size.
      - alert: DefectwatchLagging
        expr: |
          sum by (job) (max by (job, topic, partition) (defectwatch_lag_events))
          > sum by (job) (
            increase(defectwatch_events_total[1m])
            + increase(defectwatch_repeats_total[1m])
            + increase(defectwatch_rejects_total[1m])
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: defectwatch is over a minute behind
          description: '{{ printf "%.0f" $value }} events are waiting, so alerts come late.'

      # `increase` misses what a new worker did before its first scrape, so its whole count is taken.
      - alert: DefectwatchRejectingEvents
        expr: |
          sum by (job) (
            defectwatch_rejects_total and time() - process_start_time_seconds < 15 * 60
            or increase(defectwatch_rejects_total[15m])
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: defectwatch is rejecting events
          description: >-
            About {{ printf "%.0f" $value }} in 15 minutes were not counted.
            `defectwatch rejects` says why.

      - alert: DefectwatchNotificationsFailing
        expr: max by (job, address) (defectwatch_notify_failing) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: defectwatch's messages are not reaching {{ $labels.address }}
          description: The board and `defectwatch doctor` say why.

      - alert: DefectwatchArchiveDown
        expr: min by (job) (defectwatch_archive_up) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: defectwatch cannot keep its archive up to date
          description: Nothing is lost, but reports wait. The worker's log says why.

      - alert: DefectwatchLinesLeftOut
        expr: max by (job) (defectwatch_lines_left_out) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ printf "%.0f" $value }} lines have no metrics'
          description: >-
            Check that `line` does not hold a serial number, or raise `max_metric_lines` under
            [service].
