{{- $gateway := .Values.gateway }}
{{- if $gateway.enabled }}
{{- $this := list . "gateway" }}
{{- $name := include "schemary.fullName" $this }}
{{- $settings := dict "listen" "0.0.0.0:19092" "metrics_listen" "0.0.0.0:9090" "log_format" "json" }}
{{- $_ := set $settings "upstream" (required "gateway.upstream must list the brokers" $gateway.upstream) }}
{{- $_ := set $settings "advertised_host" ($gateway.advertisedHost | default (printf "%s.%s.svc" $name .Release.Namespace)) }}
{{- $registryTls := "" }}
{{- if or $gateway.registryUrl (not .Values.registry.enabled) }}
{{- $_ := set $settings "registry" (required "gateway.registryUrl must be set without a registry" $gateway.registryUrl) }}
{{- else }}
{{- $registryTls = .Values.registry.tls.existingSecret }}
{{- $scheme := ternary "http" "https" (empty $registryTls) }}
{{- $_ := set $settings "registry" (printf "%s://%s.%s.svc:8081" $scheme (include "schemary.name" .) .Release.Namespace) }}
{{- end }}
{{- if $registryTls }}
{{- $_ := set $settings "registry_ca" "/etc/schemary/registry/ca.crt" }}
{{- end }}
{{- if $gateway.tls.existingSecret }}
{{- $settings = merge $settings (dict "tls_cert" "/etc/schemary/tls/tls.crt" "tls_key" "/etc/schemary/tls/tls.key") }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $gateway.replicas }}
  selector:
    {{- include "schemary.selector" $this | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "schemary.labels" $this | nindent 8 }}
    spec:
      {{- include "schemary.pod" . | nindent 6 }}
      {{- include "schemary.spread" $this | nindent 6 }}
      containers:
        - name: gateway
          {{- include "schemary.container" . | nindent 10 }}
          args:
            - gateway
            {{- range $gateway.brokerIds }}
            - --broker-port={{ int . }}={{ add 19093 . }}
            {{- end }}
          env:
            - {name: HOME, value: /tmp}
            {{- with $gateway.existingSecret }}
            - name: SCHEMARY_GATEWAY_REGISTRY_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: registry-token}
            {{- end }}
            {{- include "schemary.settings" (list "SCHEMARY_GATEWAY_" (mergeOverwrite $settings $gateway.settings)) | indent 12 }}
            {{- include "schemary.items" $gateway.env | indent 12 }}
          ports:
            - {name: bootstrap, containerPort: 19092}
            - {name: metrics, containerPort: 9090}
          {{- include "schemary.lifecycle" "port: metrics" | nindent 10 }}
          readinessProbe:
            httpGet: {path: /health/ready, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson $gateway.resources }}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
            {{- if $gateway.tls.existingSecret }}
            - {name: tls, mountPath: /etc/schemary/tls, readOnly: true}
            {{- end }}
            {{- if $registryTls }}
            - {name: registry-ca, mountPath: /etc/schemary/registry, readOnly: true}
            {{- end }}
            {{- include "schemary.items" $gateway.volumeMounts | indent 12 }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- with $gateway.tls.existingSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with $registryTls }}
        - name: registry-ca
          secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
        {{- end }}
        {{- include "schemary.items" $gateway.volumes | indent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
  annotations: {{ toJson $gateway.service.annotations }}
spec:
  type: {{ $gateway.service.type }}
  selector:
    app: {{ $name }}
  ports:
    - {name: bootstrap, port: 19092, targetPort: bootstrap}
    {{- range $gateway.brokerIds }}
    - {name: broker-{{ int . }}, port: {{ add 19093 . }}}
    {{- end }}
---
# Apart, so that a load balancer for the clients does not publish the metrics.
apiVersion: v1
kind: Service
metadata:
  {{- include "schemary.metadata" (list . "gateway-metrics") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    app: {{ $name }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
---
{{ include "schemary.disruptionBudget" $this }}
{{- end }}
