# kubectl says "created", and a server-side dry run passes. The third pod never appears:
# the log shipper sets no values, so the LimitRange gives it a limit of a whole CPU.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example/web:1.0
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {cpu: 500m, memory: 512Mi}
        - name: log-shipper
          image: registry.example/log-shipper:1.0
