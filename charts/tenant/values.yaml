# The namespace to create. The release's name if empty.
namespace: ""

# One of `profiles`.
profile: dev

# Labels the namespace with its team, and adds the ClusterResourceQuota that the team's namespaces share.
team: ""

# Limits over requests, from 1 to 10. The profile's if empty.
overcommit: ""

teamQuota:
  # Only one release can own it: turn this off for the team's other namespaces.
  create: true
  hard:
    requests.cpu: "32"
    requests.memory: 64Gi
    limits.cpu: "64"
    limits.memory: 128Gi
    pods: "300"
    persistentvolumeclaims: "20"
    requests.storage: 300Gi
    services.loadbalancers: "3"

# Limits are worked out from `requests` and `defaultRequest`, which is why those are plain numbers.
profiles:
  production:
    overcommit: 1
    requests: {millicores: 20000, mebibytes: 40960}
    defaultRequest: {millicores: 250, mebibytes: 512}
    containerMax: {cpu: "4", memory: 8Gi}
    hard:
      pods: "200"
      persistentvolumeclaims: "10"
      requests.storage: 200Gi
      services: "20"
      services.loadbalancers: "3"
      services.nodeports: "14"
      secrets: "50"
  staging:
    overcommit: 2
    requests: {millicores: 5000, mebibytes: 10240}
    defaultRequest: {millicores: 100, mebibytes: 256}
    containerMax: {cpu: "2", memory: 4Gi}
    hard:
      pods: "50"
      persistentvolumeclaims: "5"
      requests.storage: 50Gi
      services: "10"
      services.loadbalancers: "0"
      services.nodeports: "2"
      secrets: "30"
  dev:
    overcommit: 4
    requests: {millicores: 4000, mebibytes: 8192}
    defaultRequest: {millicores: 100, mebibytes: 128}
    containerMax: {cpu: "1", memory: 2Gi}
    hard:
      pods: "40"
      persistentvolumeclaims: "5"
      requests.storage: 20Gi
      services: "10"
      services.loadbalancers: "0"
      services.nodeports: "2"
      secrets: "30"
