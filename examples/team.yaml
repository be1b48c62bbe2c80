# One pod for the whole team, whichever of its namespaces it is in.
apiVersion: v1
kind: Namespace
metadata:
  name: payments-dev
  labels: {team: payments}
---
apiVersion: v1
kind: Namespace
metadata:
  name: payments-prod
  labels: {team: payments}
---
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata:
  name: payments
spec:
  selector:
    labels:
      matchLabels: {team: payments}
  quota:
    hard: {pods: "1"}
