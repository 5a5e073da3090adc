apiVersion: v1
kind: Namespace
metadata: {name: pull}
---
apiVersion: v1
kind: Namespace
metadata:
  name: pull-strict
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: pull-strict}
spec:
  limits:
  - type: Container
    default: {cpu: "2", memory: 1Gi, ephemeral-storage: 1Gi, nvidia.com/gpu: "0"}
    defaultRequest: {cpu: "1", memory: 512Mi}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: usual}
value: 1000
globalDefault: true
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: nvidia}
handler: nvidia
