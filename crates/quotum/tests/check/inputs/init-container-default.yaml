apiVersion: v1
kind: Namespace
metadata: {name: i1}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: i1}
spec:
  limits:
  - {type: Container, default: {memory: 1536Mi}, defaultRequest: {memory: 256Mi}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: i1}
spec:
  hard: {limits.memory: 2Gi}
  scopes: [NotTerminating]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: first, namespace: i1}
spec:
  replicas: 1
  selector: {matchLabels: {app: first}}
  template:
    metadata:
      labels: {app: first}
    spec:
      initContainers: [{name: copy, image: "busybox:1"}]
      containers:
      - name: main
        image: busybox:1
        resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {cpu: 100m, memory: 512Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: second, namespace: i1}
spec:
  replicas: 1
  selector: {matchLabels: {app: second}}
  template:
    metadata:
      labels: {app: second}
    spec:
      initContainers: [{name: copy, image: "busybox:1"}]
      containers:
      - name: main
        image: busybox:1
        resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {cpu: 100m, memory: 512Mi}}
