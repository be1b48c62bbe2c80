apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-01-01T00:00:00Z"
  generateName: web-6d4cf56db6-
  labels:
    app.kubernetes.io/name: web
    pod-template-hash: 6d4cf56db6
  name: web-6d4cf56db6-NUMBER
  namespace: NAMESPACE
  resourceVersion: "NUMBER"
  uid: 0b6f2c1e-7a52-4c0e-9d11-NUMBER
spec:
  containers:
  - env:
    - name: LOG_LEVEL
      value: info
    image: shop/web:1.4.2
    imagePullPolicy: IfNotPresent
    name: server
    ports:
    - containerPort: 8080
      protocol: TCP
    resources:
      limits:
        cpu: 500m
        memory: 512Mi
      requests:
        cpu: 100m
        memory: 128Mi
    terminationMessagePath: /dev/termination-log
    terminationMessagePolicy: File
  dnsPolicy: ClusterFirst
  enableServiceLinks: true
  nodeName: node-7
  priority: 0
  restartPolicy: Always
  schedulerName: default-scheduler
  serviceAccountName: default
  terminationGracePeriodSeconds: 30
  tolerations:
  - effect: NoExecute
    key: node.kubernetes.io/not-ready
    operator: Exists
    tolerationSeconds: 300
status:
  conditions:
  - lastTransitionTime: "2026-01-01T00:00:05Z"
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-01-01T00:00:00Z"
    status: "True"
    type: PodScheduled
  containerStatuses:
  - image: shop/web:1.4.2
    name: server
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: "2026-01-01T00:00:03Z"
  phase: Running
  qosClass: Burstable
  startTime: "2026-01-01T00:00:00Z"
