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

{{/* The firewall of a private GKE cluster lets the control plane reach 10250, but on a node that is the kubelet's. */}}
{{- define "quotum.webhookPort" -}}
{{ .Values.ports.webhook | default (ternary 8443 10250 .Values.hostNetwork) | int }}
{{- end }}

{{- define "quotum.podSecurity" -}}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- end }}

{{/* What every container of the chart has. */}}
{{- define "quotum.container" -}}
{{- /* Through JSON, since Helm would print the tag 20270102 as 2.0270102e+07. */ -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion | toJson | trimAll "\"" -}}
image: {{ print .Values.image.repository ":" $tag | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
