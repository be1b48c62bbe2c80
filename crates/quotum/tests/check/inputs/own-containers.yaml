apiVersion: v1
kind: Namespace
metadata: {name: c6}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: c6}
spec:
  hard: {requests.cpu: "2", requests.memory: 4Gi, limits.cpu: "4", limits.memory: 4Gi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: app, namespace: c6}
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
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}
      - {name: reloader, image: "busybox:1"}
