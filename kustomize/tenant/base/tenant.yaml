apiVersion: v1
kind: Namespace
metadata:
  name: tenant
  labels:
    environment: dev
---
apiVersion: v1
kind: LimitRange
metadata:
  name: tenant
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 100m, memory: 128Mi}
      default: {cpu: 400m, memory: 512Mi}
      max: {cpu: "1", memory: 2Gi}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
spec:
  hard:
    requests.cpu: "4"
    requests.memory: 8Gi
    limits.cpu: "16"
    limits.memory: 32Gi
    pods: "40"
    persistentvolumeclaims: "5"
    requests.storage: 20Gi
    services: "10"
    services.loadbalancers: "0"
    services.nodeports: "2"
    secrets: "30"
