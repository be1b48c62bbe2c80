# Source: app/templates/pod.yaml
apiVersion: v1
kind: Pod
metadata: &meta {name: "é\'", labels: {a: !!str 1}}
spec:
  containers:
  - name: a
    args: [!tag, b, http:]
    resources: {limits: &limits {cpu: 0.5}, requests: {<<: [*limits], memory: 1e3}}
...
---
kind: SecretList
apiVersion: v1
items:
- metadata: {name: b}
  data:
    a: |
      text
