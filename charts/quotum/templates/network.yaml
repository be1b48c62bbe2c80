apiVersion: v1
kind: Service
{{ include "quotum.metadata" . }}
spec:
  selector:
    {{- include "quotum.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
      protocol: TCP
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "quotum.metadata" . }}
spec:
  podSelector:
    matchLabels:
      {{- include "quotum.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: {{ include "quotum.webhookPort" . }}, protocol: TCP}
        # By name too, for the old replicas during an upgrade that changes the number.
        - {port: webhook, protocol: TCP}
      {{- with .Values.networkPolicy.webhookFrom }}
      from:
        # Followers forward reviews to the leader on the same port.
        - podSelector:
            matchLabels:
              {{- include "quotum.selector" $ | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - {port: {{ .Values.ports.metrics }}, protocol: TCP}
      from:
        - podSelector: {}
        {{- with .Values.networkPolicy.metricsFrom }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
