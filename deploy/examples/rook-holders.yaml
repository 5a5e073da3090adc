# Replaces Rook's CSI holder pods on a node once someone else has drained it.
# See docs/guides/rook-holders.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: rook-holders
spec:
  mode: WhenDrained
  daemonSets:
  - namespace: rook-ceph
    # Each name ends in the name of the CephCluster. A DaemonSet that does not exist is ignored.
    names:
    - csi-rbdplugin-holder-rook-ceph
    - csi-cephfsplugin-holder-rook-ceph
    - csi-nfsplugin-holder-rook-ceph
