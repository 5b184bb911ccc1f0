{{- $registry := .Values.registry }}
{{- if $registry.enabled }}
{{- $this := list . "registry" }}
{{- if not (has $registry.store (list "sqlite" "postgres" "kafka")) }}
{{- fail "registry.store must be sqlite, postgres or kafka" }}
{{- end }}
{{- $sqlite := eq $registry.store "sqlite" }}
{{- $auth := required "registry.auth must be basic, oidc, \"basic,oidc\" or none" $registry.auth }}
{{- $secret := required "registry.existingSecret must name a secret" $registry.existingSecret | quote }}
{{- $settings := dict "log_format" "json" "secret_key_file" "/etc/schemary/key/secret-key" }}
{{- $settings = merge $settings (ternary (dict "allow_anonymous" true) (dict "auth" $auth) (eq $auth "none")) }}
{{- $probe := "port: http" }}
{{- if $registry.tls.existingSecret }}
{{- $settings = merge $settings (dict "tls_cert" "/etc/schemary/tls/tls.crt" "tls_key" "/etc/schemary/tls/tls.key") }}
{{- $probe = "port: http, scheme: HTTPS" }}
{{- end }}
{{- if and .Values.ingress.enabled .Values.ingress.tlsSecret }}
{{- $_ := set $settings "public_url" (printf "https://%s" .Values.ingress.host) }}
{{- else if and .Values.route.enabled .Values.route.host }}
{{- $_ := set $settings "public_url" (printf "https://%s" .Values.route.host) }}
{{- end }}
{{- if $registry.settings.tls_client_ca }}
{{- fail "registry.settings.tls_client_ca would shut out the probes, which have no client certificate" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
spec:
  {{- if $sqlite }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  replicas: {{ $registry.replicas }}
  {{- end }}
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
        - name: schemary
          {{- include "schemary.container" . | nindent 10 }}
          args: [serve]
          env:
            {{- include "schemary.storeEnv" . | nindent 12 }}
            {{- if contains "basic" $auth }}
            - name: SCHEMARY_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ $secret }}, key: admin-password}
            {{- end }}
            {{- include "schemary.settings" (list "SCHEMARY_" (mergeOverwrite $settings $registry.settings)) | trim | nindent 12 }}
          ports:
            - {name: http, containerPort: 8081}
          {{- include "schemary.lifecycle" $probe | nindent 10 }}
          # Not /health/ready: with the store down that would take every node out, and they still serve schemas by ID.
          readinessProbe:
            httpGet: {path: /health/live, {{ $probe }}}
            timeoutSeconds: 5
          resources: {{ toJson $registry.resources }}
          volumeMounts:
            - {name: key, mountPath: /etc/schemary/key, readOnly: true}
            {{- if $registry.tls.existingSecret }}
            - {name: tls, mountPath: /etc/schemary/tls, readOnly: true}
            {{- end }}
            {{- include "schemary.storeMounts" . | nindent 12 }}
      volumes:
        - name: key
          secret:
            secretName: {{ $secret }}
            defaultMode: 0440
            items: [{key: secret-key, path: secret-key}]
        {{- with $registry.tls.existingSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- include "schemary.storeVolumes" . | nindent 8 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
spec:
  selector:
    app: {{ include "schemary.fullName" $this }}
  ports:
    - {name: http, port: 8081, targetPort: http}
{{- if $sqlite }}
{{- include "schemary.claim" (list . $registry.persistence "registry") }}
{{- else }}
---
{{ include "schemary.disruptionBudget" $this }}
{{- end }}
{{- end }}
