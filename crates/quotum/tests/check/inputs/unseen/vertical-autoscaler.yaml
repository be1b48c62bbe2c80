apiVersion: v1
kind: Namespace
metadata: {name: a3}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: a3}
spec:
  hard: {limits.memory: 4Gi}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: a3}
spec:
  limits:
  - {type: Container, max: {memory: 2560Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: a3}
spec:
  replicas: 1
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - name: main
        image: busybox:1
        resources: {requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 1, memory: 1Gi}}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: app, namespace: a3}
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: app}
  updatePolicy: {updateMode: Recreate, minReplicas: 1}
  resourcePolicy:
    containerPolicies:
    - {containerName: "*", minAllowed: {memory: 768Mi}, maxAllowed: {memory: 1536Mi}}
