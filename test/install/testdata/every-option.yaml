clusterName: prod eu
image:
  repository: registry.example:5000/platform/rollbook
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullSecrets: [pull]
journal: {retainSize: 5Gi, retainAge: 90d}
tls: {secretName: rollbook-tls}
credentials: {prometheus: prometheus-reader, freeze.example: freeze-reader, chat: chat-webhook}
gates:
  read:
  - {apiGroups: [longhorn.io], resources: [volumes]}
  - {apiGroups: [""], resources: [configmaps]}
sink: {url: "https://events.example/in?cluster=a&x=1"}
jobs: {enabled: true}
prepare: {namespaces: [default, kube-system]}
nodeMaintenance: {enabled: true}
sentinel:
  enabled: true
  file: /run/reboot/needed
  interval: 1m30s
  namespace: reboots
  nodeSelector: {pool: workers}
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  priorityClassName: system-node-critical
  resources: {limits: {memory: 96Mi}}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
viewers: [{kind: User, name: alice}]
operators: [{kind: User, name: bob}, {kind: ServiceAccount, name: pipeline, namespace: ci}]
resources: {limits: {memory: 1.5Gi}}
nodeSelector: {pool: system}
affinity:
  nodeAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 1
      preference: {matchExpressions: [{key: gpu, operator: DoesNotExist}]}
tolerations: [{key: CriticalAddonsOnly, operator: Exists}]
podLabels: {team: platform}
podAnnotations: {note: "true"}
env: [{name: GOGC, value: "50"}]
podSecurityContext: {runAsUser: 1000680000, runAsGroup: null}
