apiVersion: v1
kind: Namespace
metadata: {name: a2}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: a2}
spec:
  hard: {requests.memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: a2}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {app: app}}
  template:
    metadata:
      labels: {app: app}
    spec:
      terminationGracePeriodSeconds: 90
      containers:
      - name: main
        image: busybox:1
        command: [sleep, "100000"]
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}
