{{- if (.Values.prepare).namespaces }}
{{- /* The name has the release's namespace in it, so that another release can neither take over nor delete this one's policy. */}}
{{- $name := printf "rollbook-pull-%s" .Release.Namespace }}
{{- $account := list (dict "kind" "ServiceAccount" "name" "rollbook" "namespace" .Release.Namespace) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "rollbook.metadata" (list $name) }}
spec:
  failurePolicy: Fail
  # It covers every namespace, in case someone grants the right in another one.
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
  - name: by-rollbook
    expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:rollbook'
  {{- .Files.Get "files/pull-pod-rules.yaml" | trim | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "rollbook.metadata" (list $name) }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- range uniq .Values.prepare.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollbook.metadata" (list $name .) }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [create]}
---
{{ include "rollbook.binding" (dict "role" $name "namespace" . "subjects" $account) }}
{{- end }}
{{- end }}
