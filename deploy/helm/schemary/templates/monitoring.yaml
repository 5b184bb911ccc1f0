{{- $monitoring := .Values.monitoring }}
{{- $name := include "schemary.name" . }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson $monitoring.labels }}
spec:
  selector:
    matchExpressions:
      - {key: app, operator: In, values: [{{ $name }}, {{ $name }}-gateway-metrics]}
  endpoints:
    - port: metrics
    - port: http
      {{- with .Values.registry.tls.existingSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ $name }}.{{ $.Release.Namespace }}.svc
        ca:
          secret: {name: {{ quote . }}, key: ca.crt}
      {{- end }}
{{- end }}
{{- if $monitoring.alertRules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson $monitoring.labels }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $monitoring.labels | toJson }}
data:
  schemary.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
