{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "quotum.metadata" . }}
  {{- with .Values.podMonitor.labels }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "quotum.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      # A series' namespace is the tenant's, not the pod's.
      honorLabels: true
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "quotum.metadata" . }}
  {{- with .Values.prometheusRule.labels }}
  {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
