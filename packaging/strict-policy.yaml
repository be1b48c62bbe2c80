# What train.py adds to the benchmark's policy in some namespaces: bounds, and counts that history can fill.
apiVersion: v1
kind: LimitRange
metadata:
  name: bounds
  namespace: NAMESPACE
spec:
  limits:
    - type: Pod
      min: {cpu: 60m, memory: 16Mi}
      max: {cpu: "4", memory: 8Gi}
    - type: PersistentVolumeClaim
      max: {storage: 50Gi}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: objects
  namespace: NAMESPACE
spec:
  hard:
    configmaps: "100"
    count/deployments.apps: "50"
    count/jobs.batch: "100"
    count/replicasets.apps: "500"
    persistentvolumeclaims: "100"
    requests.storage: 1Ti
    secrets: "100"
    services.loadbalancers: "2"
