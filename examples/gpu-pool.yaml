# At most one of the team's pods may be able to run in the pool of nodes that are labelled pool=gpu.
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata:
  name: payments-gpu-pool
spec:
  selector:
    labels:
      matchLabels: {team: payments}
  quota:
    hard: {pods: "1"}
    scopeSelector:
      matchExpressions:
        - {scopeName: NodeLabel, operator: In, values: [pool=gpu]}
