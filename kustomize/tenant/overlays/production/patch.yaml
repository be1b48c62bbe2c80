apiVersion: v1
kind: Namespace
metadata:
  name: tenant
  labels:
    environment: production
---
apiVersion: v1
kind: LimitRange
metadata:
  name: tenant
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 250m, memory: 512Mi}
      default: {cpu: 250m, memory: 512Mi}
      max: {cpu: "4", memory: 8Gi}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
spec:
  hard:
    requests.cpu: "20"
    requests.memory: 40Gi
    limits.cpu: "20"
    limits.memory: 40Gi
    pods: "200"
    persistentvolumeclaims: "10"
    requests.storage: 200Gi
    services: "20"
    services.loadbalancers: "3"
    services.nodeports: "14"
    secrets: "50"
