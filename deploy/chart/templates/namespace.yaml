{{- if include "rollbook.managesNamespace" . }}
apiVersion: v1
kind: Namespace
{{ include "rollbook.metadata" (list (quote .Release.Namespace)) }}
    pod-security.kubernetes.io/enforce: {{ ternary "privileged" "restricted" .Values.jobs.enabled }}
  annotations:
    # Deleting the namespace would also delete the journal's PVC.
    helm.sh/resource-policy: keep
{{- end }}
