apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {requests.cpu: "1"}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: d, namespace: shop}
spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop}
spec:
  resources: {limits: {cpu: "2"}}
  containers: [{name: c, image: x}]
