# The enforcer's webhook validates the two templates as the server would validate the objects.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedefaults.quotum.internal
  labels:
    app.kubernetes.io/name: quotum
spec:
  group: quotum.internal
  scope: Cluster
  names:
    kind: NamespaceDefaults
    listKind: NamespaceDefaultsList
    plural: namespacedefaults
    singular: namespacedefault
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Applied, type: string, jsonPath: '.status.conditions[?(@.type=="Applied")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Applied")].reason'}
        - {name: Namespaces, type: integer, jsonPath: .status.namespaces}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Applied")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: A LimitRange and a ResourceQuota for each of the namespaces that it selects.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Which namespaces get the objects, and their specs.
              type: object
              required: [selector]
              properties:
                selector:
                  description: A namespace is selected when it matches both the labels and the annotations.
                  type: object
                  properties:
                    annotations: &texts
                      type: object
                      maxProperties: 256
                      additionalProperties: {type: string}
                    labels:
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchLabels: *texts
                        matchExpressions:
                          type: array
                          maxItems: 256
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string, minLength: 1}
                              operator: &operator {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                              values: &list {type: array, items: {type: string}}
                limitRange:
                  description: The spec of a LimitRange. A namespace that has one of its own does not get it.
                  type: object
                  properties:
                    limits:
                      type: array
                      maxItems: 64
                      items:
                        type: object
                        required: [type]
                        properties:
                          type: {type: string}
                          # With no type, an amount may be written `0.5`, as in a LimitRange itself.
                          min: &amounts
                            type: object
                            maxProperties: 1024
                            additionalProperties: {x-kubernetes-preserve-unknown-fields: true}
                          max: *amounts
                          default: *amounts
                          defaultRequest: *amounts
                          maxLimitRequestRatio: *amounts
                resourceQuota:
                  description: The spec of a ResourceQuota.
                  type: object
                  properties:
                    hard: *amounts
                    scopes: *list
                    scopeSelector:
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchExpressions:
                          type: array
                          maxItems: 64
                          items:
                            type: object
                            required: [operator, scopeName]
                            properties:
                              scopeName: {type: string}
                              operator: *operator
                              values: *list
            status:
              description: What has become of the templates. The enforcer writes it.
              type: object
              properties:
                namespaces: {type: integer, description: In how many namespaces it goes first for either kind.}
                leftAlone:
                  description: The first of the objects that somebody else wrote or edited, and that it gives way to.
                  type: array
                  items:
                    type: object
                    properties:
                      namespace: {type: string}
                      kind: {type: string}
                      name: {type: string}
                conditions:
                  description: Whether every selected namespace is as it should be, and if not, why.
                  type: array
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64}
