apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
  namespace: NAMESPACE
spec:
  limits:
    - type: Container
      defaultRequest: {cpu: 100m, memory: 128Mi}
      default: {cpu: 500m, memory: 512Mi}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: compute
  namespace: NAMESPACE
spec:
  hard:
    requests.cpu: "CORES"
    requests.memory: CORESGi
    limits.cpu: "CORES"
    limits.memory: CORESGi
    pods: "100000"
    services: "100000"
