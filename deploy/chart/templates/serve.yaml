apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gpupool.metadata" . | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "gpupool.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gpupool.labels" . | nindent 8 }}
      annotations:
        checksum/prices: {{ sha256sum .Values.prices | quote }}
    spec:
      serviceAccountName: {{ include "gpupool.name" . }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gpupool
          image: {{ printf "%s:%v" (required "Set image.repository to where you pushed the image." .Values.image.repository) (default .Chart.AppVersion .Values.image.tag) | quote }}
          args:
            - serve
            - --listen=0.0.0.0:9470
            - --listen=127.0.0.1:8470
            {{- with .Values.prometheusUrl }}
            - {{ printf "--prometheus=%s" . | quote }}
            {{- end }}
            {{- if .Values.prices }}
            - --prices=/etc/gpupool/prices
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.tokenSecret }}
          env:
            - name: GPUPOOL_ACCESS_TOKEN
              valueFrom: {secretKeyRef: {name: {{ quote . }}, key: token}}
          {{- end }}
          ports:
            - {name: http, containerPort: 9470}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            tcpSocket: {port: http}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- if .Values.prices }}
          volumeMounts:
            - {name: prices, mountPath: /etc/gpupool}
      volumes:
        - name: prices
          configMap: {name: {{ include "gpupool.name" . }}-prices}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpupool.name" . }}-prices
  namespace: {{ .Release.Namespace | quote }}
data:
  prices: {{ toJson .Values.prices }}
          {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "gpupool.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "gpupool.labels" . | nindent 4 }}
  ports:
    - {name: http, port: 9470, targetPort: http}
