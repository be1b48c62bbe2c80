{{- $profile := include "tenant.profile" . | fromYaml -}}
apiVersion: v1
kind: LimitRange
metadata:
  name: tenant
  namespace: {{ include "tenant.namespace" . }}
spec:
  limits:
    - type: Container
      defaultRequest:
        {{- include "tenant.compute" (list "" $profile.defaultRequest 100) | nindent 8 }}
      default:
        {{- include "tenant.compute" (list "" $profile.defaultRequest $profile.percent) | nindent 8 }}
      max:
        {{- toYaml $profile.containerMax | nindent 8 }}
