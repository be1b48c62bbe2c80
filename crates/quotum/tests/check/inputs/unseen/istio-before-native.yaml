apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {istio-injection: enabled}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {limits.cpu: "3"}}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop}
spec:
  initContainers: [{name: migrate, image: x, resources: {limits: {cpu: "2"}}}]
  containers: [{name: c, image: x, resources: {limits: {cpu: "1"}}}]
