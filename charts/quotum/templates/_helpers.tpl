{{/* A cluster has one enforcer, so names do not vary with the release. */}}

{{- define "quotum.selector" -}}
app.kubernetes.io/name: quotum
app.kubernetes.io/component: enforcer
{{- end }}

{{- define "quotum.labels" -}}
{{ include "quotum.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object named quotum in the release's namespace. It ends inside `labels`. */}}
{{- define "quotum.metadata" -}}
metadata:
  name: quotum
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "quotum.labels" . | nindent 4 }}
{{- end }}

{{- define "quotum.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: quotum
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
