{{- /*
The replicas lose their rights in the same instant as they are told to stop, so it takes a Job to say in each quota's
status that it is no longer enforced. It runs after the release is deleted, so that it can never hold that up.
*/}}
{{- define "quotum.uninstall.metadata" -}}
name: quotum-uninstall
labels:
  app.kubernetes.io/name: quotum
  app.kubernetes.io/component: uninstall
annotations:
  helm.sh/hook: post-delete
  helm.sh/hook-weight: {{ quote . }}
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "quotum.uninstall.metadata" 0 | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "quotum.uninstall.metadata" 0 | nindent 2 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [quotum]
    verbs: [get]
  - apiGroups: [quota.openshift.io]
    resources: [clusterresourcequotas, appliedclusterresourcequotas]
    verbs: [list]
  - apiGroups: [quota.openshift.io]
    resources: [clusterresourcequotas/status, appliedclusterresourcequotas]
    verbs: [patch]
  - apiGroups: [quotum.internal]
    resources: [namespacedefaults]
    verbs: [list]
  - apiGroups: [quotum.internal]
    resources: [namespacedefaults/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "quotum.uninstall.metadata" 0 | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: quotum-uninstall
subjects:
  - kind: ServiceAccount
    name: quotum-uninstall
    namespace: {{ .Release.Namespace | quote }}
---
# It changes nothing while the webhook is registered, so a tool that applies hooks like other objects does no harm.
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ .Release.Namespace | quote }}
  {{- include "quotum.uninstall.metadata" 1 | nindent 2 }}
spec:
  activeDeadlineSeconds: 240
  backoffLimit: 2
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels:
        {{- /* An injected sidecar would keep the Job from ending, so whatever keeps one from the replicas applies. */}}
        {{- merge (dict "app.kubernetes.io/name" "quotum" "app.kubernetes.io/component" "uninstall") .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: quotum-uninstall
      restartPolicy: Never
      enableServiceLinks: false
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- include "quotum.podSecurity" . | nindent 6 }}
      containers:
        - name: quotum
          {{- include "quotum.container" . | nindent 10 }}
          args: [uninstall, --status-only]
