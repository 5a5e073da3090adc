{{- $account := list (dict "kind" "ServiceAccount" "name" "rollbook" "namespace" .Release.Namespace) -}}
apiVersion: v1
kind: ServiceAccount
{{ include "rollbook.metadata" (list "rollbook" .Release.Namespace) }}
# The StatefulSet asks for the token explicitly. Other pods that name this account do not get it by default.
automountServiceAccountToken: false
---
# docs/security.md says what each rule is for.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollbook.metadata" (list "rollbook") }}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
- {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
- {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
- {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
- {apiGroups: [rollbook.dev], resources: [noderollouts], verbs: [get, list, watch, patch]}
- {apiGroups: [rollbook.dev], resources: [noderollouts/status], verbs: [patch]}
- {apiGroups: [rollbook.dev], resources: [nodebudgets], verbs: [list, watch]}
- {apiGroups: [rollbook.dev], resources: [nodebudgets/status], verbs: [patch]}
{{- if .Values.tls.secretName }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
---
{{ include "rollbook.binding" (dict "role" "rollbook" "subjects" $account) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollbook.metadata" (list "rollbook-lease" "kube-system") }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollbook], verbs: [get, update]}
# RBAC cannot limit create to a name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
---
{{ include "rollbook.binding" (dict "role" "rollbook-lease" "namespace" "kube-system" "subjects" $account) }}
---
# Kubernetes keeps the Events of nodes and NodeRollouts, which have no namespace, in default.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollbook.metadata" (list "rollbook-events" "default") }}
rules:
- {apiGroups: [""], resources: [events], verbs: [create]}
---
{{ include "rollbook.binding" (dict "role" "rollbook-events" "namespace" "default" "subjects" $account) }}
{{- if .Values.jobs.enabled }}
{{- if hasPrefix "kube-" .Release.Namespace }}
{{- fail (printf "jobs.enabled would let a NodeRollout run pods as any service account of %s; install with --namespace rollbook" .Release.Namespace) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollbook.metadata" (list "rollbook-jobs" .Release.Namespace) }}
rules:
{{ toYaml (.Files.Get "files/jobs.yaml" | fromYaml).rules }}
---
{{ include "rollbook.binding" (dict "role" "rollbook-jobs" "namespace" .Release.Namespace "subjects" $account) }}
{{- end }}
