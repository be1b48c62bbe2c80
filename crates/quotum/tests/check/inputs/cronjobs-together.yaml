apiVersion: v1
kind: Namespace
metadata:
  name: shop-prod
  labels: {team: shop}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop-dev
  labels: {team: shop}
---
apiVersion: v1
kind: Namespace
metadata:
  name: data-prod
  labels: {team: data}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop-prod}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: c, image: 'busybox:1'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop-prod}
spec:
  replicas: 2
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 20m, memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop-dev}
spec:
  replicas: 1
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: c, image: 'busybox:1'}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: data-prod}
spec:
  replicas: 2
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 20m, memory: 64Mi}
          limits: {cpu: 100m, memory: 128Mi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly-a, namespace: data-prod}
spec:
  schedule: '* * * * *'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: c
            image: busybox:1
            command: [sleep, '100']
            resources:
              requests: {cpu: 10m, memory: 1Gi}
              limits: {cpu: 100m, memory: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly-b, namespace: data-prod}
spec:
  schedule: '* * * * *'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: c
            image: busybox:1
            command: [sleep, '100']
            resources:
              requests: {cpu: 10m, memory: 1Gi}
              limits: {cpu: 100m, memory: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly-c, namespace: data-prod}
spec:
  schedule: '* * * * *'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: c
            image: busybox:1
            command: [sleep, '100']
            resources:
              requests: {cpu: 10m, memory: 1Gi}
              limits: {cpu: 100m, memory: 1Gi}
