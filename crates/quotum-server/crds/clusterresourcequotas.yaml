# The rules here hold even while the enforcer is down. Its webhook adds those that cost too much in CEL, such as whole
# numbers for counts.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterresourcequotas.quota.openshift.io
  labels:
    app.kubernetes.io/name: quotum
spec:
  group: quota.openshift.io
  scope: Cluster
  names:
    kind: ClusterResourceQuota
    listKind: ClusterResourceQuotaList
    plural: clusterresourcequotas
    singular: clusterresourcequota
    shortNames: [clusterquota]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Enforced, type: string, jsonPath: '.status.conditions[?(@.type=="Enforced")].status'}
        - {name: Namespaces, type: integer, jsonPath: .status.summary.namespaces}
        - {name: Fullest, type: string, jsonPath: .status.summary.fullest}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Used, type: string, jsonPath: .status.total.used, priority: 1}
        - {name: Hard, type: string, jsonPath: .spec.quota.hard, priority: 1}
        - {name: Label Selector, type: string, jsonPath: .spec.selector.labels, priority: 1}
        - {name: Annotation Selector, type: string, jsonPath: .spec.selector.annotations, priority: 1}
      schema:
        openAPIV3Schema:
          description: A ResourceQuota whose usage is summed over all the namespaces that it selects.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: Which namespaces share the budget, and what it is.
              type: object
              required: [quota, selector]
              properties:
                selector:
                  description: A namespace is selected when it matches both the labels and the annotations.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.labels) || has(self.annotations) && size(self.annotations) > 0
                      reason: FieldValueRequired
                      message: must restrict the selected projects
                  properties:
                    annotations:
                      description: Annotations that a namespace must have, with these values.
                      type: object
                      maxProperties: 256
                      additionalProperties: {type: string}
                    labels:
                      description: A selector on the labels of namespaces.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-validations:
                        - rule: >-
                            has(self.matchLabels) && size(self.matchLabels) > 0 ||
                            has(self.matchExpressions) && size(self.matchExpressions) > 0
                          message: must restrict the selected projects
                      properties:
                        matchLabels:
                          type: object
                          maxProperties: 256
                          additionalProperties: {type: string}
                        matchExpressions:
                          type: array
                          maxItems: 256
                          items:
                            type: object
                            required: [key, operator]
                            properties:
                              key: {type: string, minLength: 1}
                              operator:
                                description: In, NotIn, Exists or DoesNotExist.
                                type: string
                                maxLength: 64
                                x-kubernetes-validations: &known-operator
                                  - rule: self in ['In', 'NotIn', 'Exists', 'DoesNotExist']
                                    message: not a valid selector operator
                              values: {type: array, items: {type: string}}
                            x-kubernetes-validations:
                              - rule: &values-needed >-
                                  !(self.operator in ['In', 'NotIn']) || has(self.values) && size(self.values) > 0
                                fieldPath: .values
                                reason: FieldValueRequired
                                message: must be specified when `operator` is 'In' or 'NotIn'
                              - rule: &values-unwanted >-
                                  !(self.operator in ['Exists', 'DoesNotExist']) ||
                                  !has(self.values) || size(self.values) == 0
                                fieldPath: .values
                                reason: FieldValueForbidden
                                message: may not be specified when `operator` is 'Exists' or 'DoesNotExist'
                quota:
                  description: The budget, written as the spec of a ResourceQuota.
                  type: object
                  properties:
                    hard:
                      description: The most of each resource that the selected namespaces may use together.
                      type: object
                      maxProperties: 1024
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{type: integer}, {type: string}]
                        maxLength: 64
                        pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$'
                        x-kubernetes-validations:
                          # Kubernetes 1.31 prices `type(self) == int` past its budget.
                          - rule: "type(self) in [int] ? self >= 0 : !self.startsWith('-')"
                            message: must be greater than or equal to 0
                      x-kubernetes-validations:
                        - rule: >-
                            self.all(name, name.contains('/') || name.matches('^(requests[.])?hugepages-') ||
                            name.matches('^((requests|limits)[.])?(cpu|memory|ephemeral-storage)$') ||
                            name in ['requests.storage', 'pods', 'services', 'services.nodeports',
                            'services.loadbalancers', 'secrets', 'configmaps', 'persistentvolumeclaims',
                            'replicationcontrollers', 'resourcequotas'])
                          message: each name must be a standard resource for quota, or fully qualified
                    scopes:
                      description: Count only the objects that are in all of these scopes.
                      type: array
                      maxItems: 64
                      items:
                        type: string
                        maxLength: 64
                        x-kubernetes-validations:
                          - rule: >-
                              self in ['Terminating', 'NotTerminating', 'BestEffort', 'NotBestEffort',
                              'PriorityClass', 'CrossNamespacePodAffinity', 'VolumeAttributesClass']
                            message: unsupported scope
                      x-kubernetes-validations:
                        - rule: "!['Terminating', 'BestEffort'].exists(scope, scope in self && 'Not' + scope in self)"
                          message: conflicting scopes
                    scopeSelector:
                      description: Count only the objects that match all of these expressions.
                      type: object
                      x-kubernetes-map-type: atomic
                      properties:
                        matchExpressions:
                          type: array
                          maxItems: 64
                          x-kubernetes-validations:
                            - rule: >-
                                !['Terminating', 'BestEffort'].exists(scope,
                                self.exists(e, e.scopeName == scope) && self.exists(e, e.scopeName == 'Not' + scope))
                              message: conflicting scopes
                          items:
                            type: object
                            required: [operator, scopeName]
                            properties:
                              scopeName:
                                description: One of Kubernetes' scopes, or NodeLabel or Toleration for a node pool.
                                type: string
                                maxLength: 64
                                x-kubernetes-validations:
                                  - rule: >-
                                      self in ['Terminating', 'NotTerminating', 'BestEffort', 'NotBestEffort',
                                      'PriorityClass', 'CrossNamespacePodAffinity', 'VolumeAttributesClass',
                                      'NodeLabel', 'Toleration']
                                    message: unsupported scope
                              operator: {type: string, maxLength: 64, x-kubernetes-validations: *known-operator}
                              values: {type: array, items: {type: string}}
                            x-kubernetes-validations:
                              - rule: *values-needed
                                fieldPath: .values
                                reason: FieldValueRequired
                                message: must be at least one value when `operator` is 'In' or 'NotIn' for scope selector
                              - rule: *values-unwanted
                                fieldPath: .values
                                message: must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector
                              - rule: >-
                                  self.operator == 'Exists' || !(self.scopeName in ['Terminating', 'NotTerminating',
                                  'BestEffort', 'NotBestEffort', 'CrossNamespacePodAffinity'])
                                fieldPath: .operator
                                message: >-
                                  must be 'Exists' when scope is any of ResourceQuotaScopeTerminating,
                                  ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort,
                                  ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity
                              - rule: "self.scopeName != 'NodeLabel' || self.operator in ['In', 'NotIn']"
                                fieldPath: .operator
                                message: must be 'In' or 'NotIn' when scope is NodeLabel
                              - rule: "self.scopeName != 'Toleration' || self.operator == 'In'"
                                fieldPath: .operator
                                message: must be 'In' when scope is Toleration
            status:
              description: What is enforced and used. The enforcer writes it.
              type: object
              properties:
                total:
                  description: The limits in force, and the usage of all the selected namespaces.
                  type: object
                  properties: &usage
                    hard: &amounts
                      type: object
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        anyOf: [{type: integer}, {type: string}]
                        pattern: '^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,3})?$'
                    used: *amounts
                namespaces:
                  description: The share of each selected namespace. A namespace is enforced once it is listed.
                  type: array
                  items:
                    type: object
                    required: [namespace, status]
                    properties:
                      namespace: {type: string}
                      status: {type: object, properties: *usage}
                trial:
                  description: What a quota with the annotation quotum.internal/mode=warn would have refused.
                  type: object
                  properties:
                    wouldRefuse: {type: integer, format: int64, description: How many requests in all.}
                    namespaces:
                      description: The namespaces in which that happened last.
                      type: array
                      items:
                        type: object
                        properties:
                          namespace: {type: string}
                          wouldRefuse: {type: integer, format: int64}
                          lastTime: {type: string, format: date-time}
                          lastMessage: {type: string}
                summary:
                  description: What `kubectl get` prints.
                  type: object
                  properties:
                    namespaces: {type: integer, description: How many namespaces the quota binds.}
                    fullest: {type: string, description: The resource of which the largest part is used.}
                conditions:
                  description: Whether the quota is enforced and fully counted, and if not, why.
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
