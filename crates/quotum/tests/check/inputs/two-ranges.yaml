apiVersion: v1
kind: Namespace
metadata: {name: b6}
---
apiVersion: v1
kind: LimitRange
metadata: {name: large, namespace: b6}
spec:
  limits:
  - {type: Container, min: {memory: 300Mi}, max: {memory: 1Gi}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: small, namespace: b6}
spec:
  limits:
  - {type: Container, min: {memory: 20Mi}, max: {memory: 120Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, namespace: b6}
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
        resources: {}
