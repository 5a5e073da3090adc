apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollbook.metadata" (list "rollbook-viewer") }}
rules:
- {apiGroups: [rollbook.dev], resources: [noderollouts, nodebudgets], verbs: [get, list, watch]}
{{- if (.Values.nodeMaintenance).enabled }}
- {apiGroups: [maintenance.nvidia.com], resources: [nodemaintenances], verbs: [get, list, watch]}
{{- end }}
# Allows reading the HTTP API over TLS.
- {apiGroups: [rollbook.dev], resources: [noderollouts/journal], verbs: [get]}
---
# The Lease tells the command line which pod to forward to.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollbook.metadata" (list "rollbook-find" "kube-system") }}
rules:
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollbook], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "rollbook.metadata" (list "rollbook-connect" .Release.Namespace) }}
rules:
- {apiGroups: [""], resources: [pods/portforward], resourceNames: [rollbook-0], verbs: [get, create]}
---
# Bind this role together with rollbook-viewer, rollbook-find and rollbook-connect.
# RBAC cannot limit patch to some fields, so it allows any change of a spec.
# It gives no right to write NodeBudgets, which are the limits that an operator works within.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollbook.metadata" (list "rollbook-operator") }}
rules:
- {apiGroups: [rollbook.dev], resources: [noderollouts], verbs: [get, patch]}
# promote and abort read the DaemonSets, to check that the target has not changed.
- {apiGroups: [apps], resources: [daemonsets], verbs: [get, list]}
{{- with concat .Values.viewers .Values.operators | uniq }}
---
{{ include "rollbook.binding" (dict "role" "rollbook-viewer" "subjects" .) }}
---
{{ include "rollbook.binding" (dict "role" "rollbook-find" "namespace" "kube-system" "subjects" .) }}
---
{{ include "rollbook.binding" (dict "role" "rollbook-connect" "namespace" $.Release.Namespace "subjects" .) }}
{{- end }}
{{- with .Values.operators }}
---
{{ include "rollbook.binding" (dict "role" "rollbook-operator" "subjects" .) }}
{{- end }}
