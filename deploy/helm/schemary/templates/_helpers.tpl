{{- define "schemary.name" -}}
{{- ternary .Release.Name (printf "%s-schemary" .Release.Name) (contains "schemary" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{/* These take a list: the root, and the component's name. */}}
{{- define "schemary.fullName" -}}
{{- include "schemary.name" (first .) }}{{ if ne (last .) "registry" }}-{{ last . }}{{ end -}}
{{- end }}

{{- define "schemary.labels" -}}
app: {{ include "schemary.fullName" . }}
app.kubernetes.io/name: schemary
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "schemary.metadata" -}}
name: {{ include "schemary.fullName" . }}
labels:
  {{- include "schemary.labels" . | nindent 2 }}
{{- end }}

{{- define "schemary.selector" -}}
matchLabels:
  app: {{ include "schemary.fullName" . }}
{{- end }}

{{- define "schemary.spread" -}}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      {{- include "schemary.selector" . | nindent 6 }}
{{- end }}

{{- define "schemary.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "schemary.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    {{- include "schemary.selector" . | nindent 4 }}
{{- end }}

{{- define "schemary.pod" -}}
serviceAccountName: {{ include "schemary.name" . }}
# Kubernetes would otherwise set SCHEMARY_PORT to the service's URL.
enableServiceLinks: false
automountServiceAccountToken: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if and .Values.userId (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
  runAsUser: {{ int64 .Values.userId }}
  fsGroup: {{ int64 .Values.userId }}
  fsGroupChangePolicy: OnRootMismatch
  {{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "schemary.container" -}}
image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes the fields of an httpGet but its path. */}}
{{- define "schemary.lifecycle" -}}
startupProbe:
  httpGet: {path: /health/ready, {{ . }}}
  periodSeconds: 1
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /health/live, {{ . }}}
  timeoutSeconds: 5
# The service goes on sending to a pod for a moment after it is told to stop.
lifecycle:
  preStop:
    exec: {command: [sleep, "5"]}
{{- end }}

{{/* Takes the variables' prefix, and the settings. */}}
{{- define "schemary.settings" -}}
{{- range $name, $value := last . }}
- name: {{ first $ }}{{ $name | upper | replace "-" "_" }}
  {{- if kindIs "slice" $value }}
  value: {{ join "," $value | quote }}
  {{- else }}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | replace "$" "$$" | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "schemary.items" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* What the registry and its backups need to reach the store. */}}
{{- define "schemary.storeEnv" -}}
- {name: HOME, value: /tmp}
- name: SCHEMARY_STORE
  {{- if eq .Values.registry.store "sqlite" }}
  value: sqlite:////data/schemary/registry.db
  {{- else }}
  valueFrom:
    secretKeyRef: {name: {{ quote .Values.registry.existingSecret }}, key: store}
  {{- end }}
{{- include "schemary.items" .Values.registry.env }}
{{- end }}

{{- define "schemary.storeMounts" -}}
- {name: scratch, mountPath: /tmp}
{{- if eq .Values.registry.store "sqlite" }}
- {name: data, mountPath: /data}
{{- end }}
{{- include "schemary.items" .Values.registry.volumeMounts }}
{{- end }}

{{- define "schemary.storeVolumes" -}}
- {name: scratch, emptyDir: {}}
{{- if eq .Values.registry.store "sqlite" }}
- name: data
  persistentVolumeClaim:
    claimName: {{ .Values.registry.persistence.existingClaim | default (include "schemary.name" .) }}
{{- end }}
{{- include "schemary.items" .Values.registry.volumes }}
{{- end }}

{{/* Takes the root, the component's persistence, and its name. */}}
{{- define "schemary.claim" -}}
{{- $persistence := index . 1 }}
{{- if not $persistence.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "schemary.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ $persistence.size }}}
{{- end }}
{{- end }}
