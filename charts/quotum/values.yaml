# `enforce`, or `warn` to count and warn but refuse nothing.
mode: enforce

replicas: 2

image:
  # The name that `docker build -t quotum .` gives. A released chart names the image released with it.
  repository: quotum
  # The chart's appVersion when empty. `TAG@sha256:...` pins a digest.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Kinds that quotas may count beyond those in templates/rbac.yaml, such as
# [{apiGroups: [argoproj.io], resources: [applications]}]. Each is granted list and watch.
countedKinds: []

# Namespaces that are neither enforced nor counted, besides kube-system and the release's own.
exemptNamespaces: []

# Lets whoever may relabel a namespace take it out of a cluster quota. Otherwise that needs the right to update the quota.
allowLeaving: false

namespaceDefaults:
  # Grants the rights to write LimitRanges and ResourceQuotas in every namespace, which NamespaceDefaults need.
  enabled: false

certificate:
  # A Secret with tls.crt, tls.key and ca.crt, valid for quotum.NAMESPACE.svc. When empty, quotum makes its own.
  secretName: ""

clientCA:
  # A ConfigMap whose ca.crt signed the API server's webhook client certificate. When set, callers need such a one.
  configMapName: ""

# Where the API server finds the webhook, if not at its Service.
url: ""

# For an API server that cannot reach pod addresses. The ports must then be free on the nodes, and the NetworkPolicy
# does not apply.
hostNetwork: false

# "[::]" on an IPv6 cluster.
bindAddress: 0.0.0.0
ports:
  # When 0: 10250, which the control plane of a private GKE cluster may reach, or with hostNetwork 8443.
  webhook: 0
  metrics: 8080

networkPolicy:
  enabled: true
  # Peers that may call the webhook. Empty means any, since the API server's address differs among clusters; a caller
  # still needs the webhook's secret path.
  webhookFrom: []
  # Peers that may read the metrics, which show every quota, besides the pods of quotum's own namespace.
  metricsFrom:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring

# Both need the Prometheus Operator. `labels` are those that its selectors look for.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's sidecar, which looks for these labels.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# There is no CPU limit, because a throttled webhook delays every request that it reviews.
resources:
  requests:
    cpu: 100m
    memory: 128Mi
  limits:
    memory: 512Mi

priorityClassName: system-cluster-critical
logLevel: info
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
