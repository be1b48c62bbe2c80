apiVersion: v1
kind: Namespace
metadata: {name: b5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: b5}
spec:
  replicas: 1
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
    spec:
      priorityClassName: system-cluster-critical
      containers:
      - name: main
        image: busybox:1
        command: [sleep, "100000"]
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}
