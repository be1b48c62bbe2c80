apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata: {name: team}
spec:
  selector: {labels: {matchLabels: {team: a}}}
  quota: {hard: {pods: "4"}}
  scopes: [NotTerminating]
