# Run with `promtool test rules alerts_test.yml`. Time starts at 0, and each value is a minute after the one before.
rule_files: [alerts.yml]
tests:
  - name: events keep coming, across a move to another pod
    interval: 1m
    input_series:
      - {series: 'fieldtrail_last_event_timestamp_seconds{job="prod", pod="a"}', values: 0+60x30 stale}
      - {series: 'fieldtrail_last_event_timestamp_seconds{job="prod", pod="b"}', values: _x32 0 0 2040+60x60}
    alert_rule_test:
      - {eval_time: 34m, alertname: FieldtrailHearsNothing}
      - {eval_time: 90m, alertname: FieldtrailHearsNothing}

  - name: one of two pods is down, and the other polls a log that has stopped
    interval: 1m
    input_series:
      - {series: 'fieldtrail_last_event_timestamp_seconds{job="down"}', values: 0+60x30 stale}
      - {series: 'fieldtrail_last_event_timestamp_seconds{job="polling"}', values: 0+60x30 1800x60}
    alert_rule_test:
      - eval_time: 57m
        alertname: FieldtrailHearsNothing
        exp_alerts:
          - exp_labels: {job: down, severity: warning}
            exp_annotations: &deaf
              summary: fieldtrail is down or receives no new audit events, so it cannot see an override
          - {exp_labels: {job: polling, severity: warning}, exp_annotations: *deaf}

  - name: it was never scraped
    alert_rule_test:
      - eval_time: 10m
        alertname: FieldtrailHearsNothing
        exp_alerts:
          - {exp_labels: {severity: warning}, exp_annotations: *deaf}
