apiVersion: v1
kind: Namespace
metadata: {name: d4}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: d4}
spec:
  hard: {count/buckets.store.example.com: "1", pods: "5"}
