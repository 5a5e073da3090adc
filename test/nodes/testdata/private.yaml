# Two DaemonSets with private images. One names its pull secret, and the other gets it from its service account.
apiVersion: v1
kind: Secret
metadata: {name: storage, namespace: gpu-operator}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.test": {"username": "storage", "password": "secret"}}}'
---
apiVersion: v1
kind: Secret
metadata: {name: metrics, namespace: gpu-operator}
type: kubernetes.io/dockerconfigjson
stringData:
  .dockerconfigjson: '{"auths": {"registry.test": {"username": "metrics", "password": "secret"}}}'
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: metrics, namespace: gpu-operator}
imagePullSecrets: [{name: metrics}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: storage, namespace: gpu-operator}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: storage}}
  template:
    metadata: {labels: {app: storage}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      terminationGracePeriodSeconds: 0
      imagePullSecrets: [{name: storage}]
      initContainers: [{name: setup, image: "registry.test/private/storage/setup:v1"}]
      containers: [{name: plugin, image: "registry.test/private/storage/plugin:v1", args: [infinity]}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: metrics, namespace: gpu-operator}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: metrics}}
  template:
    metadata: {labels: {app: metrics}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      terminationGracePeriodSeconds: 0
      serviceAccountName: metrics
      containers: [{name: exporter, image: "registry.test/private/metrics/exporter:v1", args: [infinity]}]
