# Moves each node from the pod of the deleted DaemonSet driver-old to one of
# driver-new. See docs/guides/migration.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: migration
spec:
  daemonSets:
  - namespace: drivers
    names: [driver-new]
    # The pods that driver-old left behind.
    orphanSelector:
      matchLabels: {app: driver-old}
    # Move only the nodes with the annotation rollbook.dev/upgrade-requested. Use Replace to move all.
    orphans: OnRequest
