# Written by scripts/manifest.py, from the chart in deploy/helm.
# Three Schemary nodes on Kafka or PostgreSQL. Build and push the image, put its name below, and run:
#
#   kubectl create secret generic schemary \
#     --from-literal=store='kafka://USER:PASSWORD@kafka:9093/_schemary?sasl.mechanism=SCRAM-SHA-512' \
#     --from-literal=admin-password="$PASSWORD" --from-literal=secret-key="$(openssl rand -base64 32)"
#   kubectl apply --filename deploy/kubernetes.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: schemary
  labels:
    app: schemary
    app.kubernetes.io/name: schemary
    app.kubernetes.io/instance: "schemary"
    app.kubernetes.io/component: registry
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: schemary
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: schemary
  labels:
    app: schemary
    app.kubernetes.io/name: schemary
    app.kubernetes.io/instance: "schemary"
    app.kubernetes.io/component: registry
automountServiceAccountToken: false
---
apiVersion: v1
kind: Service
metadata:
  name: schemary
  labels:
    app: schemary
    app.kubernetes.io/name: schemary
    app.kubernetes.io/instance: "schemary"
    app.kubernetes.io/component: registry
spec:
  selector:
    app: schemary
  ports:
    - {name: http, port: 8081, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: schemary
  labels:
    app: schemary
    app.kubernetes.io/name: schemary
    app.kubernetes.io/instance: "schemary"
    app.kubernetes.io/component: registry
spec:
  replicas: 3
  selector:
    matchLabels:
      app: schemary
  template:
    metadata:
      labels:
        app: schemary
        app.kubernetes.io/name: schemary
        app.kubernetes.io/instance: "schemary"
        app.kubernetes.io/component: registry
    spec:
      serviceAccountName: schemary
      # Kubernetes would otherwise set SCHEMARY_PORT to the service's URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app: schemary
      containers:
        - name: schemary
          image: "schemary:0.3.0"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args: [serve]
          env:
            - {name: HOME, value: /tmp}
            - name: SCHEMARY_STORE
              valueFrom:
                secretKeyRef: {name: "schemary", key: store}
            - name: SCHEMARY_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: "schemary", key: admin-password}
            - name: SCHEMARY_AUTH
              value: "basic"
            - name: SCHEMARY_LOG_FORMAT
              value: "json"
            - name: SCHEMARY_SECRET_KEY_FILE
              value: "/etc/schemary/key/secret-key"
          ports:
            - {name: http, containerPort: 8081}
          startupProbe:
            httpGet: {path: /health/ready, port: http}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
          # The service goes on sending to a pod for a moment after it is told to stop.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          # Not /health/ready: with the store down that would take every node out, and they still serve schemas by ID.
          readinessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
          resources: {"requests":{"cpu":"500m","memory":"256Mi"}}
          volumeMounts:
            - {name: key, mountPath: /etc/schemary/key, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: key
          secret:
            secretName: "schemary"
            defaultMode: 0440
            items: [{key: secret-key, path: secret-key}]
        - {name: scratch, emptyDir: {}}
