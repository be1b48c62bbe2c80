# What train.py adds to the benchmark's services, so that the profile has also seen what charts render to:
# comments, quoted text, long scripts, encoded values, claims, and kinds that are only counted.
---
# Source: store/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "APP-store"
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/name: "store"
    app.kubernetes.io/managed-by: "Helm"
    helm.sh/chart: store-4.1.0
---
# Source: store/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: "APP-store"
  namespace: NAMESPACE
type: Opaque
data:
  filler: "ENCODED"
---
# Source: store/templates/role.yaml
#
# Many charts begin each template with a notice of their licence, and Helm prints it with every object.
# A notice runs to a dozen lines or more, none of which a cluster ever sees.
# These lines stand for one, so that the profile has seen the reader pass over them.
#
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "APP-store"
  namespace: NAMESPACE
rules:
  - apiGroups: [""]
    resources: ["pods", "services", "endpoints"]
    verbs:
      - get
      - list
      - 'watch'
---
# Source: store/templates/statefulset.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: "APP-store"
  namespace: NAMESPACE
spec:
  serviceName: "APP-store"
  replicas: REPLICAS
  podManagementPolicy: Parallel
  updateStrategy:
    type: RollingUpdate
  selector:
    matchLabels:
      app: "APP-store"

  template:
    metadata:
      labels:
        app: "APP-store"
      annotations:
        checksum/config: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: "kubernetes.io/hostname"
              labelSelector:
                matchExpressions:
                - key: app
                  operator: In
                  values:
                  - APP-store
      initContainers:
      # The store must not start before the name of its first member resolves.
      - name: wait
        image: "shop/tools:3.0.1"
        command: ["sh", "-c"]
        args:
          - >-
            until nslookup APP-store-0.APP-store.NAMESPACE; do
              echo "waiting for the first member"; sleep 3;
            done
      containers:
      - name: "store"
        image: "shop/store:4.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - |
          set -e
          # A member that has run before keeps its identity.
          if [ ! -e /data/identity ]; then
            store init --data /data --name "$(hostname)" --peers APP-store.NAMESPACE:7000
          fi
          exec store serve --data /data --listen :7000 --cache 25% --log-format json
        env:
        - name: STORE_PASSWORD
          valueFrom:
            secretKeyRef:
              name: "APP-store"
              key: filler
        livenessProbe:
          tcpSocket: {port: 7000}
          initialDelaySeconds: 30
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
        resources:
          requests:
            cpu: 0.2
            memory: 256Mi
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ "ReadWriteOnce" ]
      resources:
        requests:
          storage: "10Gi"
---
# Source: store/templates/backup.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: "APP-store-setup"
  namespace: NAMESPACE
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: setup
        image: "shop/tools:3.0.1"
        command: ["store", "create-schema", "--host", "APP-store"]
---
# Source: store/templates/compaction.yaml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: APP-compaction
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/name: store
    app.kubernetes.io/instance: APP
    app.kubernetes.io/component: compaction
spec:
  schedule: "15 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: compact
              image: shop/tools:3.0.1
              resources:
                requests:
                  cpu: 100m
                  memory: 200M
---
# Source: store/templates/claim.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: APP-backups
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/name: store
    app.kubernetes.io/instance: APP
    app.kubernetes.io/component: backups
spec:
  accessModes:
    - ReadWriteOnce
  resources:
    requests:
      storage: 5Gi
---
# Source: store/templates/autoscaler.yaml
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: APP-store
  namespace: NAMESPACE
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: APP-store
  minReplicas: 1
  maxReplicas: 5
---
# Source: store/templates/console.yaml
apiVersion: v1
kind: Pod
metadata:
  name: APP-console
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/name: store-console
    app.kubernetes.io/instance: APP
spec:
  containers:
    - name: console
      image: shop/tools:3.0.1
      resources:
        limits:
          cpu: MILLICORESm
          memory: 256Mi
