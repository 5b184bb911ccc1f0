{{- if and .Values.registry.enabled .Values.backup.enabled }}
{{- $this := list . "backup" }}
{{- if lt (int .Values.backup.keep) 1 }}
{{- fail "backup.keep must be at least 1" }}
{{- end -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "schemary.metadata" $this | nindent 2 }}
spec:
  schedule: {{ quote .Values.backup.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A job that cannot start would otherwise hold back every later one.
      activeDeadlineSeconds: 3600
      template:
        metadata:
          labels:
            {{- include "schemary.labels" $this | nindent 12 }}
        spec:
          restartPolicy: Never
          {{- include "schemary.pod" . | nindent 10 }}
          {{- if eq .Values.registry.store "sqlite" }}
          # Processes share a SQLite file through memory, so they must be on one machine.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    {{- include "schemary.selector" (list . "registry") | nindent 20 }}
          {{- end }}
          containers:
            - name: backup
              {{- include "schemary.container" . | nindent 14 }}
              workingDir: /backups
              command:
                - sh
                - -ec
                - |
                  schemary backup "registry-$(date -u +%Y%m%dT%H%M%SZ).backup" --store "$SCHEMARY_STORE"
                  ls -r registry-*.backup | tail -n +{{ add1 .Values.backup.keep }} | xargs rm -f
              env:
                {{- include "schemary.storeEnv" . | nindent 16 }}
              resources: {{ toJson .Values.registry.resources }}
              volumeMounts:
                - {name: backups, mountPath: /backups}
                {{- include "schemary.storeMounts" . | nindent 16 }}
          volumes:
            - name: backups
              persistentVolumeClaim:
                claimName: {{ .Values.backup.persistence.existingClaim | default (include "schemary.fullName" $this) }}
            {{- include "schemary.storeVolumes" . | nindent 12 }}
{{- include "schemary.claim" (list . .Values.backup.persistence "backup") }}
{{- end }}
