apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: appliedclusterresourcequotas.quota.openshift.io
  labels:
    app.kubernetes.io/name: quotum
spec:
  group: quota.openshift.io
  scope: Namespaced
  names:
    kind: AppliedClusterResourceQuota
    listKind: AppliedClusterResourceQuotaList
    plural: appliedclusterresourcequotas
    singular: appliedclusterresourcequota
    shortNames: [appliedclusterquota]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Enforced, type: string, jsonPath: '.status.conditions[?(@.type=="Enforced")].status'}
        - {name: Fullest, type: string, jsonPath: .status.summary.fullest}
        - {name: Used Here, type: string, jsonPath: .status.summary.usedHere}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: All Used Here, type: string, jsonPath: '.status.namespaces[0].status.used', priority: 1}
        - {name: Used In All, type: string, jsonPath: .status.total.used, priority: 1}
        - {name: Hard, type: string, jsonPath: .status.total.hard, priority: 1}
      schema:
        openAPIV3Schema:
          description: A copy of a ClusterResourceQuota in a namespace that it selects, for that namespace's users to read.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The spec of the ClusterResourceQuota of the same name. Changing it here has no effect.
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: The status of that quota, with only this namespace's entry under `namespaces`.
              type: object
              x-kubernetes-preserve-unknown-fields: true
