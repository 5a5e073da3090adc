{{- $tls := .Values.tls.secretName }}
{{- if and .Values.sink.url .Values.sink.secretName }}
{{- fail "sink.url and sink.secretName are both set; keep one" }}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
{{ include "rollbook.metadata" (list "rollbook" .Release.Namespace) }}
spec:
  replicas: 1
  serviceName: rollbook
  # With OrderedReady, a pod that is not ready would block the update that fixes it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "rollbook.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rollbook.labels" . | nindent 8 }}
        {{- with omit .Values.podLabels "app.kubernetes.io/name" }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: rollbook
      automountServiceAccountToken: true
      enableServiceLinks: false
      priorityClassName: {{ .Values.priorityClassName | default "rollbook" | quote }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      nodeSelector:
        {{- toYaml (merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector) | nindent 8 }}
      {{- $affinity := deepCopy (.Values.affinity | default dict) }}
      {{- $preferred := dig "nodeAffinity" "preferredDuringSchedulingIgnoredDuringExecution" list $affinity }}
      {{- $unclaimed := dict "weight" 100 "preference" (dict "matchExpressions" (list (dict "key" "rollbook.dev/state" "operator" "DoesNotExist"))) }}
      # Avoid claimed nodes. The pod tolerates cordons, so the scheduler would otherwise favour a node that was just drained.
      affinity:
        {{- toYaml (merge (dict "nodeAffinity" (dict "preferredDuringSchedulingIgnoredDuringExecution" (append $preferred $unclaimed))) $affinity) | nindent 8 }}
      tolerations:
      # The pod's volume may tie it to a node that rollbook has cordoned, and that only rollbook will uncordon.
      - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
      {{- with .Values.tolerations }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        fsGroupChangePolicy: OnRootMismatch
        {{- range $field, $id := .Values.podSecurityContext }}
        {{- if $id }}
        {{ $field }}: {{ int64 $id }}
        {{- end }}
        {{- end }}
      containers:
      - name: rollbook
        image: {{ include "rollbook.image" . | quote }}
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - run
        - --journal=/var/lib/rollbook/journal
        - --namespace={{ .Release.Namespace }}
        - --listen={{ if $tls }}:8443{{ else }}127.0.0.1:8080{{ end }}
        - --ops-listen=:8081
        {{- if $tls }}
        - --tls-cert=/etc/rollbook/tls/tls.crt
        - --tls-key=/etc/rollbook/tls/tls.key
        {{- end }}
        {{- with .Values.clusterName }}
        - {{ print "--cluster-name=" . | replace "$" "$$" | quote }}
        {{- end }}
        {{- if .Values.credentials }}
        - --credentials=/etc/rollbook/credentials
        {{- end }}
        - {{ print "--retain-size=" (.Values.journal.retainSize | default (include "rollbook.retainSize" .)) | quote }}
        {{- with .Values.journal.retainAge }}
        - {{ print "--retain-age=" . | quote }}
        {{- end }}
        {{- with .Values.sink.url }}
        - {{ print "--sink=" . | replace "$" "$$" | quote }}
        {{- end }}
        env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        {{- with dig "limits" "memory" "" (.Values.resources | default dict) }}
        - {name: GOMEMLIMIT, value: {{ include "rollbook.goMemLimit" . }}}
        {{- end }}
        {{- with .Values.sink.secretName }}
        - name: ROLLBOOK_SINK
          valueFrom:
            secretKeyRef: {name: {{ quote . }}, key: url}
        {{- end }}
        {{- with .Values.env }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: api, containerPort: {{ if $tls }}8443{{ else }}8080{{ end }}}
        - {name: ops, containerPort: 8081}
        # Nothing is served until the journal is open.
        startupProbe:
          httpGet: {path: /healthz, port: ops}
          periodSeconds: 2
          failureThreshold: 150
        livenessProbe:
          httpGet: {path: /healthz, port: ops}
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: ops}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          {{- toYaml .Values.resources | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: journal, mountPath: /var/lib/rollbook}
        {{- if $tls }}
        - {name: tls, mountPath: /etc/rollbook/tls, readOnly: true}
        {{- end }}
        {{- range $i, $name := keys .Values.credentials | sortAlpha }}
        - {name: credentials-{{ $i }}, mountPath: /etc/rollbook/credentials/{{ $name }}, readOnly: true}
        {{- end }}
      {{- if or $tls .Values.credentials }}
      volumes:
      {{- with $tls }}
      - name: tls
        secret: {secretName: {{ quote . }}}
      {{- end }}
      {{- range $i, $name := keys .Values.credentials | sortAlpha }}
      - name: credentials-{{ $i }}
        # A missing Secret should block only the rollouts that use it, not the whole controller.
        secret: {secretName: {{ get $.Values.credentials $name | quote }}, optional: true}
      {{- end }}
      {{- end }}
  volumeClaimTemplates:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: journal
    spec:
      accessModes: [ReadWriteOnce]
      {{- with .Values.journal.storageClassName }}
      storageClassName: {{ quote . }}
      {{- end }}
      resources:
        requests:
          storage: {{ .Values.journal.size }}
