# A cluster has one rollbook, so the objects have fixed names, whatever the release is called.

# The name by which chat messages call this cluster, such as prod-eu.
clusterName: ""

image:
  # There is no published image. Set this to the one that `make image` pushed.
  repository: rollbook
  # Default: the chart's appVersion.
  tag: ""
  # A digest such as sha256:... If set, it is used instead of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # The names of image pull Secrets.
  pullSecrets: []

namespace:
  # Include the release's Namespace and the sentinel's in the chart, in order to set their Pod Security levels.
  # The namespaces default and kube-* are never included.
  manage: true

crd:
  # Install and upgrade the NodeRollout and NodeBudget CRDs. Uninstalling the chart does not delete them.
  install: true

journal:
  # The size of the journal's PVC, which needs a block or local volume.
  # helm upgrade cannot change the size or the storage class.
  size: 10Gi
  # Default: the cluster's default storage class.
  storageClassName: ""
  # Delete the journal's oldest files when it grows beyond this size, such as 5Gi. Default: 80% of the PVC.
  retainSize: ""
  # Delete journal files that are older than this, such as 90d. Default: no age limit.
  retainAge: ""

tls:
  # The name of a kubernetes.io/tls Secret. If set, the HTTP API is served on the Service's port 8443
  # and requires a Kubernetes bearer token. Otherwise it can only be reached by port-forwarding.
  secretName: ""

# Credentials for gates, hooks and notify, such as {prometheus: my-secret}. Each key is a name to use in a
# rollout's credentials fields. Each value is the name of a Secret in rollbook's namespace. For a gate or a hook
# it has the keys token, ca.crt or both. For notify it has the key url, which is the chat webhook's address.
# Anyone who may write a NodeRollout can have any of these tokens sent to a URL of their choice.
credentials: {}

gates:
  # Let rollbook list these kinds in every namespace, for gates with objects. For example:
  # [{apiGroups: [longhorn.io], resources: [volumes]}]. Secrets, wildcards and subresources are refused.
  read: []

sink:
  # Deliver every event to this URL, as CloudEvents.
  url: ""
  # If the URL contains a secret, put it in a Secret under the key url, and name that Secret here.
  secretName: ""

jobs:
  # Let rollbook run the Jobs of nodeVersion.job, validation.job, prepare.job and hooks in its namespace, and label
  # the namespace as privileged. Anyone who may write a NodeRollout is then root on every node.
  enabled: false

prepare:
  # Let rollbook create the pods of prepare.images in these namespaces, which must exist. An admission policy
  # allows it no other pod. List those of your DaemonSets, and rollbook's own for the images of nodeVersion.job.
  namespaces: []

nodeMaintenance:
  # Let rollbook read and answer the NodeMaintenance objects of maintenance.nvidia.com, in place of NVIDIA's maintenance
  # operator. It takes a NodeRollout with maintenance.nodeMaintenance to serve them. Anyone who may create one can then drain a node.
  enabled: false
  # Also install their CRD. Set this to false if the cluster has NVIDIA's. Uninstalling the chart does not delete it.
  installCRD: true

sentinel:
  # Run rollbook sentinel on every node, to ask for a reboot when the file appears. It takes a
  # NodeRollout with when: RebootRequired to carry that out.
  enabled: false
  # The file's path on the node. Its folder is mounted read-only, and is created if it is missing.
  file: /var/run/reboot-required
  # How often to look for the file.
  interval: 1m
  # A namespace for the sentinel alone, with the Pod Security level privileged, which a host folder needs.
  # The Secrets of image.pullSecrets must be in this namespace too.
  namespace: rollbook-sentinel
  nodeSelector: {}
  # Every node may need a reboot, whatever its taints.
  tolerations:
  - operator: Exists
  priorityClassName: ""
  resources:
    requests:
      cpu: 1m
      memory: 32Mi
    limits:
      memory: 128Mi

serviceMonitor:
  # Needs the Prometheus Operator's CRDs.
  enabled: false
  interval: 30s
  labels: {}

# The RBAC subjects to bind to the roles rollbook-viewer and rollbook-operator, such as {kind: Group, name: sre}.
# Operators also get the viewer role.
viewers: []
operators: []

# Enough for 5,000 nodes. GOMEMLIMIT is set to 80% of the memory limit.
resources:
  requests:
    cpu: 100m
    memory: 384Mi
  limits:
    memory: 1Gi

# Default: a class that the chart creates, with the highest priority below the system classes.
priorityClassName: ""
nodeSelector: {}
affinity: {}
# More tolerations. The pod always tolerates a cordon.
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
