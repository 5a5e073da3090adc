{{- /* Not in crds/, which Helm never upgrades. */}}
{{- if .Values.crd.install }}
{{- range list "files/crd.yaml" "files/nodebudget-crd.yaml" }}
---
{{ $.Files.Get . | trimPrefix "---\n" | replace "\n  annotations:\n" "\n  annotations:\n    helm.sh/resource-policy: keep\n" | trim }}
{{- end }}
{{- end }}
