{{- define "gpupool.name" -}}
{{ ternary .Release.Name (printf "%s-gpupool" .Release.Name) (contains "gpupool" .Release.Name) | trunc 50 | trimSuffix "-" }}
{{- end }}

{{- define "gpupool.labels" -}}
app.kubernetes.io/name: gpupool
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "gpupool.metadata" -}}
name: {{ include "gpupool.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "gpupool.labels" . | nindent 2 }}
{{- end }}
