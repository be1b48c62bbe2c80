apiVersion: apps/v1
kind: Deployment
metadata:
  name: APP
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/name: APP
    app.kubernetes.io/part-of: shop
    app.kubernetes.io/version: "1.4.2"
spec:
  replicas: REPLICAS
  selector:
    matchLabels:
      app.kubernetes.io/name: APP
  template:
    metadata:
      labels:
        app.kubernetes.io/name: APP
      annotations:
        prometheus.io/scrape: "true"
    spec:
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
      containers:
        - name: server
          image: shop/APP:1.4.2
          args: ["--listen=:8080", "--config=/etc/shop/server.conf"]
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: LOG_LEVEL
              value: info
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          readinessProbe:
            httpGet:
              path: /ready
              port: http
            periodSeconds: 5
          resources:
            requests:
              cpu: MILLICORESm
              memory: 256Mi
            limits:
              cpu: "1"
              memory: 512Mi
          volumeMounts:
            - name: config
              mountPath: /etc/shop
        # Takes the LimitRange's defaults.
        - name: logs
          image: shop/log-shipper:2.0.0
      volumes:
        - name: config
          configMap:
            name: APP
---
apiVersion: v1
kind: Service
metadata:
  name: APP
  namespace: NAMESPACE
  labels:
    app.kubernetes.io/name: APP
spec:
  selector:
    app.kubernetes.io/name: APP
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: APP
  namespace: NAMESPACE
data:
  server.conf: |
    # Settings of APP in NAMESPACE. A change restarts its pods.
    [server]
    workers = 8
    read_timeout = 15s
    write_timeout = 30s
    [database]
    host = database.NAMESPACE.svc
    pool = 20
    statement_timeout = 5s
    [cache]
    host = cache.NAMESPACE.svc
    expire_after = 10m
