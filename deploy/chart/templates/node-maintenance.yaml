{{- if (.Values.nodeMaintenance).enabled }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollbook.metadata" (list "rollbook-node-maintenance") }}
rules:
# patch is for the finalizer. rollbook neither creates nor deletes a request.
- {apiGroups: [maintenance.nvidia.com], resources: [nodemaintenances], verbs: [get, list, watch, patch]}
- {apiGroups: [maintenance.nvidia.com], resources: [nodemaintenances/status], verbs: [patch]}
---
{{ include "rollbook.binding" (dict "role" "rollbook-node-maintenance" "subjects" (list (dict "kind" "ServiceAccount" "name" "rollbook" "namespace" .Release.Namespace))) }}
{{- /* With --reuse-values, a release from before this option has no default for it. */}}
{{- if dig "installCRD" true .Values.nodeMaintenance }}
---
{{ .Files.Get "files/nodemaintenance-crd.yaml" | trim }}
{{- end }}
{{- end }}
