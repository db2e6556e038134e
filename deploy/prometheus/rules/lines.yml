# defectwatch decides when a line has gone wrong, so these rules have no thresholds and no `for`.
# Every worker exports every line, and `max` makes one alert of their copies.
#
# Each rule ends with `or ... ALERTS ...`. That keeps an alert firing while its deployment cannot be
# read: the line's series are gone then, which Prometheus would announce as an all-clear. The store is
# checked in the same query, as a scrape could land between two rules.
groups:
  - name: defectwatch-lines
    rules:
      # So that the alerts of a deployment that was taken away do end, after a day.
      - record: job:up:seen1d
        expr: group by (job) (last_over_time(up{job=~"defectwatch.*"}[1d]))

      # The value of these two is the line's rate, or -1 while it cannot be read.
      - alert: LineAboveWarningLevel
        expr: |
          max by (job, line, model) (
            (defectwatch_defect_rate and ignoring (rule) defectwatch_alert_firing{rule="warn"} == 1)
            * on (job, instance, line) group_left (model) defectwatch_line_info
          )
          or -max by (job, line, model) (ALERTS{alertname="LineAboveWarningLevel"})
            and on (job) job:up:seen1d unless on (job) defectwatch_store_up == 1
        labels: { severity: warning, rule: warn }
        annotations:
          summary: 'The defect rate of {{ printf "%q" $labels.line }} is above its warning level'
          description: &rate >-
            {{ if lt $value 0.0 }}Its present rate is unknown, as defectwatch cannot be read.
            {{- else if eq $labels.model "beta" }}It is about {{ humanizePercentage $value }}.
            {{- else }}It is about {{ printf "%.3g" $value }} per unit of exposure.{{ end }}

      # After the warning, so that a scrape between the two cannot let the warning out alone.
      - alert: LineAboveLimit
        expr: |
          max by (job, line, model) (
            (defectwatch_defect_rate and ignoring (rule) defectwatch_alert_firing{rule="limit"} == 1)
            * on (job, instance, line) group_left (model) defectwatch_line_info
          )
          or -max by (job, line, model) (ALERTS{alertname="LineAboveLimit"})
            and on (job) job:up:seen1d unless on (job) defectwatch_store_up == 1
        labels: { severity: critical, rule: limit }
        annotations:
          summary: 'The defect rate of {{ printf "%q" $labels.line }} is above its limit'
          description: *rate

      - alert: LineFindsNoDefects
        expr: |
          max by (job, line, rule) (defectwatch_alert_firing{rule="no_defects"}) == 1
          or max by (job, line, rule) (ALERTS{alertname="LineFindsNoDefects"})
            and on (job) job:up:seen1d unless on (job) defectwatch_store_up == 1
        labels: { severity: warning }
        annotations:
          summary: '{{ printf "%q" $labels.line }} has gone too long without a defect'
          description: Check the inspection. One that has failed passes everything.

      - alert: LineSilent
        expr: |
          max by (job, line, rule) (defectwatch_alert_firing{rule="silent"}) == 1
          or max by (job, line, rule) (ALERTS{alertname="LineSilent"})
            and on (job) job:up:seen1d unless on (job) defectwatch_store_up == 1
        labels: { severity: warning }
        annotations:
          summary: '{{ printf "%q" $labels.line }} has stopped sending events'
          description: Check the line, its inspection and whatever sends its events.

      # `repaired` and unusually good lots are never open, so they raise nothing here.
      # The label `seq` makes a second bad lot a new alert, even if nobody acknowledged the first.
      - alert: LineOneOffAlert
        expr: |
          count_values by (job, line, rule) ("seq", max by (job, line, rule) (
            defectwatch_alert_unacknowledged_seq{rule=~"shift_up|shift_down|outlier|bad_lot|drift"}
          ))
          or max by (job, line, rule, seq) (ALERTS{alertname="LineOneOffAlert"})
            and on (job) job:up:seen1d unless on (job) defectwatch_store_up == 1
        labels:
          severity: '{{ if eq $labels.rule "shift_down" }}info{{ else }}warning{{ end }}'
        annotations:
          summary: >-
            {{ printf "%q" $labels.line }} had
            {{ if eq $labels.rule "shift_up" }}a rise in its defect rate
            {{- else if eq $labels.rule "shift_down" }}a fall in its defect rate
            {{- else if eq $labels.rule "outlier" }}a lot far above its usual rate
            {{- else if eq $labels.rule "drift" }}a creeping rise in its defect rate
            {{- else }}a lot clearly above its limit{{ end }}
          description: Seen at event {{ $labels.seq }}. Acknowledge it on the board to end it.
