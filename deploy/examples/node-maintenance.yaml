# Serves the NodeMaintenance objects with which NVIDIA's operators ask for a
# drained node, and rollbook hold too. Use it in place of maintenance.yaml, and
# install the chart with nodeMaintenance.enabled.
# See docs/guides/network-operator.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: node-maintenance
spec:
  maintenance:
    nodeMaintenance: true
  # An operator may ask for every node at once. This is how many it gets.
  maxUnavailable: 10%
  maxParallel: 2
