apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: shop}
spec: {hard: {requests.cpu: "3"}}
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: shop, uid: u1}
spec:
  containers:
    - {name: a, image: x, resources: {requests: {cpu: "1"}}}
    - {name: b, image: x, resources: {requests: {cpu: "2"}}}
status:
  phase: Running
  containerStatuses:
    - {name: a, allocatedResources: {cpu: "2"}, resources: {requests: {cpu: "2"}}}
    - {name: b, allocatedResources: {cpu: "1"}, resources: {requests: {cpu: "1"}}}
