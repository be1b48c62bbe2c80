{{- $profile := include "tenant.profile" . | fromYaml }}
{{- /* The server checks a ratio in floating point, where only quarters are exact: under others, stay just short. */}}
{{- $margin := min 1 (mod $profile.percent 25) -}}
apiVersion: v1
kind: LimitRange
metadata:
  name: tenant
  namespace: {{ include "tenant.namespace" . }}
spec:
  limits:
    - type: Container
      defaultRequest:
        {{- include "tenant.compute" (list "" $profile.defaultRequest 100 0) | nindent 8 }}
      default:
        {{- include "tenant.compute" (list "" $profile.defaultRequest $profile.percent $margin) | nindent 8 }}
      max:
        {{- toYaml $profile.containerMax | nindent 8 }}
      maxLimitRequestRatio:
        cpu: {{ divf $profile.percent 100 | quote }}
        memory: {{ divf $profile.percent 100 | quote }}
