apiVersion: v1
kind: Namespace
metadata: {name: b1}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: b1}
spec:
  hard: {requests.cpu: "2", requests.memory: 4Gi, limits.cpu: "4", limits.memory: 4Gi}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata: {name: app, namespace: b1}
spec:
  replicas: 1
  selector: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
      - name: main
        image: busybox:1
        resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: 100m, memory: 128Mi}}
