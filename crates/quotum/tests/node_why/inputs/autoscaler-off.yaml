apiVersion: v1
kind: Namespace
metadata: {name: hpa}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: hpa}
spec:
  hard: {requests.memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: hpa}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: hpa}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: 2
  maxReplicas: 6
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 50}
