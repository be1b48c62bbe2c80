apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {requests.cpu: "1"}}
---
apiVersion: v1
kind: Pod
metadata:
  name: p
  namespace: shop
  annotations: {linkerd.io/inject: enabled, config.linkerd.io/proxy-cpu-request: 100m, config.linkerd.io/proxy-enable-native-sidecar: "false"}
spec:
  initContainers: [{name: migrate, image: x, resources: {requests: {cpu: "1"}}}]
  containers: [{name: c, image: x, resources: {requests: {cpu: 500m}}}]
