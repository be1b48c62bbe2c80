{{- if .Capabilities.APIVersions.Has "project.openshift.io/v1" }}
{{- fail "this is OpenShift, which already enforces ClusterResourceQuota" }}
{{- end }}
{{- $port := include "quotum.webhookPort" . }}
{{- if and .Values.hostNetwork (eq $port "10250") }}
{{- fail "with hostNetwork, port 10250 is the kubelet's: choose another ports.webhook" }}
{{- end }}
{{- $certificate := .Values.certificate.secretName }}
{{- $clientCA := .Values.clientCA.configMapName -}}
apiVersion: apps/v1
kind: Deployment
{{ include "quotum.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "quotum.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      # On the host's network a further pod may find no node with its ports free.
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  template:
    metadata:
      labels:
        {{- merge (include "quotum.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: quotum
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $field := list "priorityClassName" "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "quotum.selector" $ | nindent 14 }}
        {{- end }}
      # A leader waits up to 20 s for a successor that is still listing.
      terminationGracePeriodSeconds: 45
      {{- include "quotum.podSecurity" . | nindent 6 }}
      containers:
        - name: quotum
          {{- include "quotum.container" . | nindent 10 }}
          args:
            - serve
            - --mode={{ .Values.mode }}
            - --namespace={{ .Release.Namespace }}
            - --owner-cluster-role=quotum
            - {{ print "--listen=" .Values.bindAddress ":" $port | quote }}
            - {{ print "--metrics-listen=" .Values.bindAddress ":" (int .Values.ports.metrics) | quote }}
            {{- range .Values.exemptNamespaces }}
            - {{ print "--exempt-namespace=" . | quote }}
            {{- end }}
            {{- if .Values.allowLeaving }}
            - --allow-leaving
            {{- end }}
            {{- with .Values.url }}
            - {{ print "--url=" . | quote }}
            {{- else }}
            - --service=quotum
            {{- end }}
            {{- if $certificate }}
            - --tls-cert=/certificate/tls.crt
            - --tls-key=/certificate/tls.key
            - --tls-ca=/certificate/ca.crt
            {{- end }}
            {{- if $clientCA }}
            - --client-ca=/client-ca/ca.crt
            {{- end }}
          env:
            - name: QUOTUM_ADVERTISE_IP
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: status.podIP
            - name: RUST_LOG
              value: {{ .Values.logLevel | quote }}
          ports:
            - {name: metrics, containerPort: {{ int .Values.ports.metrics }}, protocol: TCP}
            - {name: webhook, containerPort: {{ $port }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
      {{- if or $certificate $clientCA }}
          volumeMounts:
            {{- if $certificate }}
            - {name: certificate, mountPath: /certificate, readOnly: true}
            {{- end }}
            {{- if $clientCA }}
            - {name: client-ca, mountPath: /client-ca, readOnly: true}
            {{- end }}
      volumes:
        {{- with $certificate }}
        - name: certificate
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with $clientCA }}
        - name: client-ca
          configMap:
            name: {{ quote . }}
        {{- end }}
      {{- end }}
