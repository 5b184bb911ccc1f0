{{- $this := list . "registry" }}
{{- if and .Values.registry.enabled .Values.ingress.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
  annotations: {{ toJson .Values.ingress.annotations }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $.Values.ingress.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ required "ingress.host must be set" .Values.ingress.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: {{ include "schemary.fullName" $this }}, port: {name: http}}
{{- end }}
{{- if and .Values.registry.enabled .Values.route.enabled }}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
spec:
  {{- with .Values.route.host }}
  host: {{ quote . }}
  {{- end }}
  to: {kind: Service, name: {{ include "schemary.fullName" $this }}}
  port: {targetPort: http}
  tls:
    termination: {{ ternary "edge" "passthrough" (empty .Values.registry.tls.existingSecret) }}
    insecureEdgeTerminationPolicy: Redirect
{{- end }}
