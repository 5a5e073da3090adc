apiVersion: v1
kind: Service
{{ include "rollbook.metadata" (list "rollbook" .Release.Namespace) }}
spec:
  clusterIP: None
  # The metrics and the journal are needed most when rollbook is not ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "rollbook.labels" . | nindent 4 }}
  ports:
  - {name: ops, port: 8081, targetPort: ops}
  {{- if .Values.tls.secretName }}
  - {name: api, port: 8443, targetPort: api, appProtocol: https}
  {{- end }}
