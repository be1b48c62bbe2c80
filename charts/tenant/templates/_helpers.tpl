{{/* A name as quoted text. Through JSON, since Helm would print 20270102 as 2.0270102e+07. */}}
{{- define "tenant.name" -}}
{{ toJson . | trimAll "\"" | quote }}
{{- end }}

{{- define "tenant.namespace" -}}
{{ include "tenant.name" (.Values.namespace | default .Release.Name) }}
{{- end }}

{{/* The chosen profile as YAML, with its overcommit also in whole percent. */}}
{{- define "tenant.profile" -}}
{{- $names := keys .Values.profiles | sortAlpha | join ", " }}
{{- $profile := index .Values.profiles .Values.profile | required (printf "profile must be one of: %s" $names) }}
{{- $percent := round (mulf (.Values.overcommit | default $profile.overcommit) 100) 0 | int }}
{{- merge (dict "percent" $percent) $profile | toYaml }}
{{- end }}

{{/* CPU and memory, from a list of: the keys' prefix, the amounts, and a percentage of them. */}}
{{- define "tenant.compute" -}}
{{- $prefix := index . 0 }}
{{- $cpu := div (mul (index . 1).millicores (index . 2)) 100 }}
{{- $memory := div (mul (index . 1).mebibytes (index . 2)) 100 -}}
{{ $prefix }}cpu: {{ if mod $cpu 1000 }}{{ $cpu }}m{{ else }}{{ div $cpu 1000 | quote }}{{ end }}
{{ $prefix }}memory: {{ if mod $memory 1024 }}{{ $memory }}Mi{{ else }}{{ div $memory 1024 }}Gi{{ end }}
{{- end }}
