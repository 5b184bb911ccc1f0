groups:
  - name: schemary
    rules:
      - alert: SchemaryDown
        expr: >-
          up{job=~".*schemary.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
      - alert: SchemaryStoreDown
        expr: >-
          schemary_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store, and serves only schemas by ID."
      - alert: SchemaryNodeBehind
        expr: >-
          schemary_store_confirmed_age_seconds > 10 and schemary_store_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is slow to confirm that it is up to date."
      - alert: SchemaryStandbyBehind
        expr: >-
          schemary_standby_lag_seconds > 60
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The standby {{ $labels.instance }} is over a minute behind its primary, or cannot reach it."
      - alert: SchemaryStandbyStopped
        expr: >-
          schemary_standby_stopped == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The standby {{ $labels.instance }} does not follow its primary. `schemary standby status` says why."
      - alert: SchemaryServerErrors
        expr: >-
          sum by (namespace, job) (rate(schemary_requests_total{status=~"5.."}[5m]))
          / sum by (namespace, job) (rate(schemary_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 5% of requests fail with a server error."
      - alert: SchemaryWritesFailing
        expr: >-
          sum by (namespace, job) (rate(schemary_requests_total{status=~"5..", method!="GET"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Writes keep failing. Check the store's replicas and its disk."
      - alert: SchemarySlowReads
        expr: >-
          histogram_quantile(0.99, sum by (namespace, job, le) (rate(schemary_request_seconds_bucket{method="GET"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "One read in a hundred takes over a second."
      - alert: SchemarySignInFailures
        expr: >-
          sum by (namespace, job) (rate(schemary_sign_in_failures_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Sign-ins fail more than once a second."
      - alert: SchemaryExporterFailing
        expr: >-
          max by (namespace, job, exporter) (schemary_exporter_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The exporter {{ $labels.exporter }} cannot write to its target."
      - alert: SchemaryGatewayWithoutRegistry
        expr: >-
          sum by (namespace, job) (rate(schemary_gateway_refusals_total{reason="registry_unavailable"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The gateway rejects records because it cannot reach the registry."
      - alert: SchemaryGatewayRejectsRecords
        expr: >-
          sum by (namespace, job, topic) (rate(schemary_gateway_refusals_total{reason!="registry_unavailable"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A producer keeps sending invalid records to {{ $labels.topic }}."
