apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata:
  name: team
spec:
  selector:
    labels:
      matchLabels:
        team: team
  quota:
    hard:
      requests.cpu: "32"
      requests.memory: 64Gi
      limits.cpu: "64"
      limits.memory: 128Gi
      pods: "300"
      persistentvolumeclaims: "20"
      requests.storage: 300Gi
      services.loadbalancers: "3"
