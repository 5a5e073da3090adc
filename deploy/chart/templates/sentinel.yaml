{{- if (.Values.sentinel).enabled }}
{{- $name := "rollbook-sentinel" }}
{{- $namespace := .Values.sentinel.namespace }}
{{- $folder := dir .Values.sentinel.file }}
{{- if or (eq $namespace .Release.Namespace "default") (hasPrefix "kube-" $namespace) }}
{{- fail (printf "sentinel.namespace is %s, but the sentinel needs a namespace of its own, which allows host folders; use rollbook-sentinel" $namespace) }}
{{- end }}
{{- if or (not (isAbs .Values.sentinel.file)) (ne .Values.sentinel.file (clean .Values.sentinel.file)) (eq $folder "/") }}
{{- fail (printf "sentinel.file is %q, but must be the full path of a file in a folder other than /, such as /var/run/reboot-required" .Values.sentinel.file) }}
{{- end }}
{{- if .Values.namespace.manage }}
apiVersion: v1
kind: Namespace
{{ include "rollbook.metadata" (list (quote $namespace)) }}
    # No other level allows a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "rollbook.metadata" (list $name $namespace) }}
automountServiceAccountToken: false
---
# RBAC cannot limit patch to one node or one field. The policy below does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "rollbook.metadata" (list $name) }}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
{{ include "rollbook.binding" (dict "role" $name "subjects" (list (dict "kind" "ServiceAccount" "name" $name "namespace" $namespace))) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "rollbook.metadata" (list $name) }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
  - name: by-the-sentinel
    expression: request.userInfo.username == 'system:serviceaccount:{{ $namespace }}:{{ $name }}'
  {{- .Files.Get "files/sentinel-rules.yaml" | trim | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "rollbook.metadata" (list $name) }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "rollbook.metadata" (list $name $namespace) }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  # A request stays on its node while the pod is replaced.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ $name }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      enableServiceLinks: false
      {{- with .Values.sentinel.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      nodeSelector:
        {{- toYaml (merge (dict "kubernetes.io/os" "linux") (.Values.sentinel.nodeSelector | default dict)) | nindent 8 }}
      {{- with .Values.sentinel.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        {{- range $field, $id := omit (.Values.podSecurityContext | default dict) "fsGroup" }}
        {{- if $id }}
        {{ $field }}: {{ int64 $id }}
        {{- end }}
        {{- end }}
      containers:
      - name: sentinel
        image: {{ include "rollbook.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - sentinel
        - {{ print "--file=/host/" (base .Values.sentinel.file) | replace "$" "$$" | quote }}
        - --interval={{ .Values.sentinel.interval }}
        env:
        - name: NODE_NAME
          valueFrom:
            fieldRef: {fieldPath: spec.nodeName}
        resources:
          {{- toYaml .Values.sentinel.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: host, mountPath: /host, readOnly: true, recursiveReadOnly: IfPossible}
      volumes:
      # The folder, because a mounted file cannot appear or go away. A folder under /run is gone after
      # a reboot, and the node would fail its verification if the pod waited for it.
      - name: host
        hostPath: {path: {{ quote $folder }}, type: DirectoryOrCreate}
{{- end }}
