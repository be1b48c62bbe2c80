apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {requests.deviceclass.resource.kubernetes.io/gpu: "1"}}
---
apiVersion: v1
kind: Pod
metadata: {name: train, namespace: shop}
spec:
  containers:
    - name: c
      image: x
      resources:
        requests: {deviceclass.resource.kubernetes.io/gpu: "2"}
        limits: {deviceclass.resource.kubernetes.io/gpu: "2"}
