apiVersion: v1
kind: Namespace
metadata: {name: a9}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: budget, namespace: a9}
spec:
  hard: {count/jobs.batch: "4"}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: one, namespace: a9}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "busybox:1", command: ["true"]}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: two, namespace: a9}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: "busybox:1", command: ["true"]}]
