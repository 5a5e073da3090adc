# A cluster has one rollbook, so the objects have fixed names, whatever the release is called.

image:
  # There is no published image. Give the one that `make image` pushed.
  repository: rollbook
  # Default: the chart's appVersion.
  tag: ""
  # sha256:..., which takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

namespace:
  # Hold the release's Namespace in the chart, to set its Pod Security level.
  # The namespaces default and kube-* are never held.
  manage: true

crd:
  # Install and upgrade the NodeRollout CRD. An uninstall leaves it.
  install: true

journal:
  # The claim's size and class cannot be changed by an upgrade. It needs a block or local volume.
  size: 10Gi
  # Default: the cluster's.
  storageClassName: ""
  # Drop the oldest segments beyond this size, such as 5Gi. Default: 80% of the claim's size.
  retainSize: ""
  # Drop segments older than this, such as 90d. Default: keep.
  retainAge: ""

tls:
  # A kubernetes.io/tls Secret. With it the API is on the Service's port 8443, and needs a
  # Kubernetes bearer token. Without it the API is on the pod's loopback, for port-forwarding.
  secretName: ""

# Gates' credentials: from the name that a gate gives, to a Secret with the keys token and ca.crt, or one of them.
# Whoever may write a NodeRollout can have any of these tokens sent to a URL of their choice.
credentials: {}

sink:
  # Deliver every event to this URL, as CloudEvents.
  url: ""
  # For a URL that is itself a secret: a Secret with the key url.
  secretName: ""

jobs:
  # Let rollbook run the Jobs of nodeVersion.job and validation.job in its namespace, and label
  # that privileged. Whoever may write a NodeRollout is then root on every node.
  enabled: false

serviceMonitor:
  # Needs the Prometheus Operator's CRDs.
  enabled: false
  interval: 30s
  labels: {}

# Who is bound to the roles rollbook-viewer and rollbook-operator, such as {kind: Group, name: sre}.
# An operator is a viewer too.
viewers: []
operators: []

# Enough for 5,000 nodes. GOMEMLIMIT is set to 80% of the memory limit.
resources:
  requests:
    cpu: 100m
    memory: 384Mi
  limits:
    memory: 1Gi

# Default: the chart's own class, the highest below those of the system.
priorityClassName: ""
nodeSelector: {}
affinity: {}
# Added to the toleration of a cordon.
tolerations: []
podLabels: {}
podAnnotations: {}
# More environment variables, such as HTTPS_PROXY.
env: []
# Set these to null where the platform assigns the IDs.
podSecurityContext:
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
