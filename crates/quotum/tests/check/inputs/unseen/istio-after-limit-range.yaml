apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {istio-injection: enabled}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {limits.cpu: "2"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: d, namespace: shop}
spec: {limits: [{type: Container, default: {cpu: 300m}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop}
spec:
  containers:
    - {name: c, image: x}
    - {name: istio-proxy, image: auto}
