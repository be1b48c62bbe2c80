apiVersion: v1
kind: Namespace
metadata:
  name: t-dev
  labels: {team: t}
---
apiVersion: v1
kind: Namespace
metadata:
  name: t-prod
  labels: {team: t}
---
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata: {name: t}
spec:
  selector:
    labels:
      matchLabels: {team: t}
  quota:
    hard: {requests.memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: t-dev}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
  replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: t-prod}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 200Mi}
  replicas: 2
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: t-prod}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 10
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 50}
