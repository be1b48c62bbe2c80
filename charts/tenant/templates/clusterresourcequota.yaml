{{- if and .Values.team .Values.teamQuota.create -}}
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata:
  name: {{ .Values.team | quote }}
spec:
  selector:
    labels:
      matchLabels:
        team: {{ .Values.team | quote }}
  quota:
    hard:
      {{- toYaml .Values.teamQuota.hard | nindent 6 }}
{{- end }}
