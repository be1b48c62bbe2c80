apiVersion: v1
kind: Namespace
metadata: {name: crondl}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: crondl}
spec:
  hard: {requests.memory: 250Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: hog, namespace: crondl}
spec:
  selector:
    matchLabels: {app: hog}
  template:
    metadata:
      labels: {app: hog}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
  replicas: 2
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: crondl}
spec:
  schedule: '* * * * *'
  jobTemplate:
    spec:
      template:
        spec:
          containers:
          - name: c
            image: busybox:1
            resources:
              requests: {cpu: 1m, memory: 100Mi}
            command: [sh, -c, 'true']
          restartPolicy: Never
      activeDeadlineSeconds: 15
