# Three Schemary nodes on a Kafka topic. Build and push the image, put its name below, and run:
#
#   kubectl create secret generic schemary \
#     --from-literal=store='kafka://USER:PASSWORD@kafka:9093/_schemary?sasl.mechanism=SCRAM-SHA-512' \
#     --from-literal=admin-password="$PASSWORD" --from-literal=secret-key="$(openssl rand -base64 32)"
#   kubectl apply --filename deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: schemary
spec:
  replicas: 3
  selector:
    matchLabels: { app: schemary }
  template:
    metadata:
      labels: { app: schemary }
    spec:
      # Kubernetes would otherwise set SCHEMARY_PORT to the service's URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: schemary }
      containers:
        - name: schemary
          image: schemary:0.2.0
          args: [serve, --auth, basic, --log-format, json, --secret-key-file, /etc/schemary/secret-key]
          env:
            - name: SCHEMARY_STORE
              valueFrom:
                secretKeyRef: { name: schemary, key: store }
            - name: SCHEMARY_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: { name: schemary, key: admin-password }
          ports:
            - { name: http, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /health/ready, port: http }
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 5
          # Not /health/ready: with Kafka down that would take every node out, and they still serve schemas by ID.
          readinessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 5
          # The service goes on sending to a pod for a moment after it is told to stop.
          lifecycle:
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 500m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: key, mountPath: /etc/schemary, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: key
          secret:
            secretName: schemary
            defaultMode: 0440
            items: [{ key: secret-key, path: secret-key }]
        - name: scratch
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: schemary
spec:
  selector: { app: schemary }
  ports:
    - { name: http, port: 8081, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: schemary
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: schemary }
