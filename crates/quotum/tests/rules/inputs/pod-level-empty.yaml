apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {requests.cpu: "1"}, scopes: [NotBestEffort]}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop}
spec:
  resources: {}
  containers: [{name: c, image: x, resources: {requests: {cpu: "2"}}}]
