{{- define "rollbook.labels" -}}
app.kubernetes.io/name: rollbook
{{- end }}

{{/* The metadata of one object, from (list NAME) or (list NAME NAMESPACE). */}}
{{- define "rollbook.metadata" -}}
metadata:
  name: {{ first . }}
  {{- range rest . }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "rollbook.labels" . | nindent 4 }}
{{- end }}

{{/* A binding named after its role, from (dict "role" NAME "namespace" NAMESPACE "subjects" LIST). With no namespace it is cluster-wide. */}}
{{- define "rollbook.binding" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "rollbook.metadata" (compact (list .role .namespace)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .role }}}
subjects:
{{ toYaml .subjects }}
{{- end }}

{{- define "rollbook.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Not empty if the chart manages the Namespace. It never manages a shared one, where its Pod Security level could reject other pods. */}}
{{- define "rollbook.managesNamespace" -}}
{{- if and .Values.namespace.manage (ne .Release.Namespace "default") (not (hasPrefix "kube-" .Release.Namespace)) }}true{{ end }}
{{- end }}

{{/* 80% of a quantity in Mi or Gi. The rest is for the journal's mapped pages and the binary. */}}
{{- define "rollbook.goMemLimit" -}}
{{- $mebibytes := mulf (. | trimSuffix "Mi" | trimSuffix "Gi" | float64) (ternary 1024 1 (hasSuffix "Gi" .)) -}}
{{ mulf $mebibytes 0.8 | int }}MiB
{{- end }}

{{/*
80% of the journal's PVC. rollbook cannot measure that itself: a local-path or NFS volume reports its whole disk.
If the PVC exists, its size is used instead of journal.size, which cannot be changed after someone expands the PVC.
*/}}
{{- define "rollbook.retainSize" -}}
{{- $claim := lookup "v1" "PersistentVolumeClaim" .Release.Namespace "journal-rollbook-0" -}}
{{- $size := dig "spec" "resources" "requests" "storage" .Values.journal.size $claim -}}
{{- $number := regexFind "^[0-9.]+" $size -}}
{{ regexReplaceAll "\\.?0+$" (mulf $number 0.8 | printf "%f") "" }}{{ trimPrefix $number $size }}
{{- end }}
