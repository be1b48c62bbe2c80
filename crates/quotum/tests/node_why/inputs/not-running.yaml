apiVersion: v1
kind: Namespace
metadata: {name: pend}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: q, namespace: pend}
spec:
  hard: {pods: '30'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: toobig, namespace: pend}
spec:
  selector:
    matchLabels: {app: toobig}
  template:
    metadata:
      labels: {app: toobig}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 500Gi}
  replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nosecret, namespace: pend}
spec:
  selector:
    matchLabels: {app: nosecret}
  template:
    metadata:
      labels: {app: nosecret}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
        volumeMounts:
        - {name: s, mountPath: /s}
      volumes:
      - name: s
        secret: {secretName: nope}
  replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nocm, namespace: pend}
spec:
  selector:
    matchLabels: {app: nocm}
  template:
    metadata:
      labels: {app: nocm}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
        envFrom:
        - configMapRef: {name: nope}
  replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: notready, namespace: pend}
spec:
  selector:
    matchLabels: {app: notready}
  template:
    metadata:
      labels: {app: notready}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
        readinessProbe:
          exec:
            command: ['false']
          periodSeconds: 10
  progressDeadlineSeconds: 30
  replicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: initstuck, namespace: pend}
spec:
  selector:
    matchLabels: {app: initstuck}
  template:
    metadata:
      labels: {app: initstuck}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
      initContainers:
      - name: i
        image: busybox:1
        command: [sleep, '9999']
  replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gated, namespace: pend}
spec:
  selector:
    matchLabels: {app: gated}
  template:
    metadata:
      labels: {app: gated}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
      schedulingGates:
      - {name: example.com/x}
  replicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: nosa, namespace: pend}
spec:
  selector:
    matchLabels: {app: nosa}
  template:
    metadata:
      labels: {app: nosa}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
      serviceAccountName: nope
  replicas: 1
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: pvc, namespace: pend}
spec:
  selector:
    matchLabels: {app: pvc}
  template:
    metadata:
      labels: {app: pvc}
    spec:
      containers:
      - name: c
        image: busybox:1
        resources:
          requests: {cpu: 1m, memory: 100Mi}
  volumeClaimTemplates:
  - metadata: {name: d}
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
  replicas: 2
  serviceName: pvc
---
apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: pend}
spec:
  containers:
  - name: c
    image: busybox:1
    resources:
      requests: {cpu: 1m, memory: 100Mi}
  nodeSelector: {pool: gpu}
