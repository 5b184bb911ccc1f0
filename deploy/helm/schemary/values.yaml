image:
  repository: schemary
  tag: ""  # The chart's appVersion, if empty.
  pullSecrets: []

serviceAccount:
  annotations: {}  # Such as eks.amazonaws.com/role-arn, for MSK IAM.

# The user and the volumes' group. Left out on OpenShift, which assigns its own.
userId: 10001

nodeSelector: {}
tolerations: []

registry:
  enabled: true
  store: sqlite  # Or postgres, or kafka.
  # Has the keys admin-password (with basic authentication) and secret-key, and for postgres and kafka, store: the URL.
  existingSecret: schemary
  replicas: 3  # SQLite always has one.
  auth: basic  # Or oidc, "basic,oidc", or none.
  settings: {}  # Any other setting of `schemary serve`, such as oidc_issuer.
  tls:
    existingSecret: ""  # Has tls.crt and tls.key, and ca.crt for the ServiceMonitor and the gateway.
  persistence:  # For SQLite.
    existingClaim: ""
    storageClass: ""
    size: 2Gi
  resources:
    requests: {cpu: 500m, memory: 256Mi}
  # Backups get these too, since a store may need PGPASSWORD or a CA's file.
  env: []
  volumes: []
  volumeMounts: []

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

route:  # OpenShift's. TLS ends at the router, or passes through if the registry has its own.
  enabled: false
  host: ""

backup:
  enabled: false
  schedule: "0 3 * * *"
  keep: 14
  persistence:
    existingClaim: ""
    storageClass: ""
    size: 10Gi

gateway:
  enabled: false
  replicas: 2
  upstream: ""  # The brokers, as HOST:PORT,...
  brokerIds: [0, 1, 2, 3]  # Broker N is served on port 19093 + N.
  advertisedHost: ""  # The gateway's service, if empty.
  registryUrl: ""  # This release's registry, if empty.
  existingSecret: schemary-gateway  # Has registry-token, an API token. Empty for a registry without authentication.
  settings: {}  # Any other option of `schemary gateway`, such as upstream_tls.
  tls:
    existingSecret: ""  # Has tls.crt and tls.key.
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
  env: []
  volumes: []
  volumeMounts: []

monitoring:
  serviceMonitor: false  # This and the rules need the Prometheus Operator.
  alertRules: false
  dashboard: false  # A ConfigMap, for Grafana's sidecar.
  labels: {}
