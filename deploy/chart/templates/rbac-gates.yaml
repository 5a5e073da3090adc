{{- with (.Values.gates).read }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollbook.metadata" (list "rollbook-gates") }}
rules:
{{- range $i, $rule := . }}
{{- range concat .apiGroups .resources }}
{{- if contains "*" . }}
{{- fail (printf "gates.read[%d] has a wildcard, which could let rollbook read Secrets; name each API group and resource" $i) }}
{{- end }}
{{- end }}
{{- range .resources }}
{{- if eq (lower .) "secrets" "secret" }}
{{- fail (printf "gates.read[%d] names secrets, which a gate never reads; remove it" $i) }}
{{- end }}
{{- /* A gate cannot list a subresource, and some, such as nodes/proxy, give far more than reading. */}}
{{- if not (regexMatch "^[a-z0-9-]+$" .) }}
{{- fail (printf "gates.read[%d] has the resource %q; use the lower-case plural from kubectl api-resources, with no group or subresource" $i .) }}
{{- end }}
{{- end }}
{{- range .apiGroups }}
{{- if not (regexMatch "^[a-z0-9.-]*$" .) }}
{{- fail (printf "gates.read[%d] has the API group %q; use a group with no version, such as longhorn.io, or an empty string for the core group" $i .) }}
{{- end }}
{{- end }}
- {apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [list]}
{{- end }}
---
{{ include "rollbook.binding" (dict "role" "rollbook-gates" "subjects" (list (dict "kind" "ServiceAccount" "name" "rollbook" "namespace" $.Release.Namespace))) }}
{{- end }}
