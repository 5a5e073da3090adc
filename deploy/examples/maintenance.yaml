# Drains each node that you name with rollbook hold, and keeps it out of service
# until rollbook release. See docs/guides/hardware.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: maintenance
spec:
  maintenance: {}
  # How many nodes are drained at a time. A node that is held takes no slot.
  maxParallel: 2
  # How many may be out, held ones included.
  maxUnavailable: 25%
  # How long a node has to be healthy again after its release.
  readyTimeout: 1h
  # So that one node that comes back broken does not stop other holds.
  maxFailed: 2
