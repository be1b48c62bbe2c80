apiVersion: v1
kind: Namespace
metadata: {name: c2}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: c2}
spec:
  hard: {count/replicasets.apps: "3"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: c2}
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
        command: [sleep, "100000"]
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}
