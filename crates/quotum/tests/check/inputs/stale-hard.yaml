apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: shop}
spec:
  hard: {pods: "4"}
status: {hard: {pods: "2"}, used: {pods: "2"}}
