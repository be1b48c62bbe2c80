apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "quotum.metadata" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "quotum.selector" . | nindent 6 }}
{{- if hasPrefix "system-" .Values.priorityClassName }}
---
# Some clusters admit a system priority class only in a namespace that has a quota for it.
apiVersion: v1
kind: ResourceQuota
{{ include "quotum.metadata" . }}
spec:
  hard:
    pods: "999"
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: [{{ .Values.priorityClassName | quote }}]
{{- end }}
