{{- $profile := include "tenant.profile" . | fromYaml -}}
apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
  namespace: {{ include "tenant.namespace" . }}
spec:
  hard:
    {{- include "tenant.compute" (list "requests." $profile.requests 100) | nindent 4 }}
    {{- include "tenant.compute" (list "limits." $profile.requests $profile.percent) | nindent 4 }}
    {{- with $profile.hard }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
