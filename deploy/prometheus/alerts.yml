# Alerting rules for the receiver's /metrics. Load them with rule_files, or as the spec of a PrometheusRule.
groups:
  - name: fieldtrail
    rules:
      - alert: FieldOverridden
        # Scrape with honor_labels, or Prometheus renames this label to exported_namespace.
        expr: sum by (namespace) (fieldtrail_open_findings{severity="high"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A change in {{ $labels.namespace }} was reverted, and the next deploy may do it again
          description: Run `fieldtrail findings -n {{ $labels.namespace }} --state open`.
      - alert: FieldtrailHearsNothing
        # This goes by the events' own time, which a poll that reads them again does not move.
        # It outlives the pod by a day, after which the second line holds. A restart sets the gauge to 0, hence the maximum.
        expr: |
          time() - max without (instance, pod) (max_over_time(fieldtrail_last_event_timestamp_seconds[1d])) > 20 * 60
            or absent_over_time(fieldtrail_last_event_timestamp_seconds[1d])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: fieldtrail is down or receives no new audit events, so it cannot see an override
