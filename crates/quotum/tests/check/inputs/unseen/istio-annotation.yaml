apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {limits.cpu: "1"}}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop, annotations: {sidecar.istio.io/inject: "true"}}
spec:
  containers: [{name: c, image: x, resources: {limits: {cpu: 500m}}}]
