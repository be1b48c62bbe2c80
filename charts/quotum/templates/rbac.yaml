apiVersion: v1
kind: ServiceAccount
{{ include "quotum.metadata" . }}
---
# The enforcer makes this role the owner of its webhooks, so they are collected when the release goes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quotum
  labels:
    {{- include "quotum.labels" . | nindent 4 }}
rules:
  - apiGroups: [quota.openshift.io]
    resources: [clusterresourcequotas]
    verbs: [get, list, watch]
  - apiGroups: [quota.openshift.io]
    resources: [clusterresourcequotas/status]
    verbs: [update, patch]
  - apiGroups: [quota.openshift.io]
    resources: [appliedclusterresourcequotas]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [quotum.internal]
    resources: [namespacedefaults]
    verbs: [list, watch]
  - apiGroups: [quotum.internal]
    resources: [namespacedefaults/status]
    verbs: [patch]
  {{- /* A release that was upgraded with --reuse-values lacks the whole table. */}}
  {{- if (.Values.namespaceDefaults).enabled }}
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [create, patch, delete]
  {{- end }}
  # To say on a workload what a quota on trial would have refused.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - clusterresourcequotas.quota.openshift.io
      - appliedclusterresourcequotas.quota.openshift.io
      - namespacedefaults.quotum.internal
    verbs: [get, create, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [quotum]
    verbs: [get, create, update, patch, delete]
  # For a new replica to try its settings out.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [quotum-preflight]
    verbs: [create, patch, delete]
  # To make the namespace this role's owner, so that the webhooks go with the namespace too.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [quotum]
    verbs: [get, patch]
  # To ask whether a user may take a namespace out of a quota, or set its requester.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  # What quotas count. RBAC cannot grant the metadata of Secrets alone, which is all that the enforcer asks for.
  - apiGroups: [""]
    resources:
      - configmaps
      - limitranges
      - persistentvolumeclaims
      - pods
      - replicationcontrollers
      - resourcequotas
      - secrets
      - serviceaccounts
      - services
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses, networkpolicies]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  # To foresee a workload's pods when it is applied.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
---
# Its rules are the control plane's to fill, so none stand here for Argo CD to put back.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quotum-count
  labels:
    {{- include "quotum.labels" . | nindent 4 }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        quotum.internal/aggregate-to-count: "true"
{{- with .Values.countedKinds }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quotum-counted-kinds
  labels:
    {{- include "quotum.labels" $ | nindent 4 }}
    quotum.internal/aggregate-to-count: "true"
rules:
  {{- range . }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [list, watch]
  {{- end }}
{{- end }}
{{- range list "quotum" "quotum-count" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels:
    {{- include "quotum.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ . }}
{{ include "quotum.subjects" $ }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "quotum.metadata" . }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [quotum]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [quotum-ca]
    verbs: [get, update]
  # RBAC cannot restrict a create by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "quotum.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: quotum
{{ include "quotum.subjects" . }}
---
# Whoever may view a namespace may read the cluster quotas that bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quotum-tenant
  labels:
    {{- include "quotum.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [quota.openshift.io]
    resources: [appliedclusterresourcequotas]
    verbs: [get, list, watch]
---
# Bound in each of a team's namespaces, it lets a lead divide the team's budget. The cluster quota binds whatever they write.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quotum-lead
  labels:
    {{- include "quotum.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [quota.openshift.io]
    resources: [appliedclusterresourcequotas]
    verbs: [get, list, watch]
