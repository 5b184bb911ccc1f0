apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "schemary.metadata" (list . "registry") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
