apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {istio-injection: enabled}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {limits.cpu: "1"}}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop}
spec:
  containers:
    - {name: c, image: x, resources: {limits: {cpu: 200m}}}
    - {name: istio-proxy, image: auto, resources: {requests: {cpu: 50m}, limits: {cpu: 200m}}}
