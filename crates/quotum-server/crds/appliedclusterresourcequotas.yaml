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
        - {name: Used Here, type: string, jsonPath: '.status.namespaces[0].status.used'}
        - {name: Used In All, type: string, jsonPath: .status.total.used}
        - {name: Hard, type: string, jsonPath: .status.total.hard}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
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
