{{- if .Values.grafanaDashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: quotum-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    {{- toYaml .Values.grafanaDashboard.labels | nindent 4 }}
data:
  quotum.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
