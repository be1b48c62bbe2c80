apiVersion: v1
kind: Namespace
metadata: {name: a4, labels: {istio-injection: enabled}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: a4}
spec:
  hard: {limits.cpu: "4"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: front, namespace: a4}
spec:
  replicas: 1
  selector: {matchLabels: {app: front}}
  template:
    metadata:
      labels: {app: front}
    spec:
      containers:
      - name: main
        image: busybox:1
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 1, memory: 128Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: back, namespace: a4}
spec:
  replicas: 1
  selector: {matchLabels: {app: back}}
  template:
    metadata:
      labels: {app: back}
    spec:
      containers:
      - name: main
        image: busybox:1
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 1, memory: 128Mi}}
