{{- $role := printf "%s-%s" (include "gpupool.name" .) .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gpupool.metadata" . | nindent 2 }}
---
# The read role, less the rules that reach a Service through the API server.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
rules:
  {{- range (.Files.Get "read-role.yaml" | fromYaml).rules }}
  {{- if not (and (has "" .apiGroups) (hasPrefix "services" (first .resources))) }}
  - {{ toJson . }}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "gpupool.name" . }}, namespace: {{ .Release.Namespace | quote }}}
