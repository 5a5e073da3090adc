# Upgrades the NIC driver of NVIDIA's Network Operator and then the GPU driver,
# under one drain. Use it in place of gpu-driver.yaml, and turn both operators'
# own upgrades off first: docs/guides/gpu-ofed.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: gpu-ofed
spec:
  daemonSets:
  - namespace: nvidia-network-operator
    selector:
      matchExpressions:
      - {key: nvidia.com/ofed-driver, operator: Exists}
  - namespace: gpu-operator
    selector:
      matchLabels: {app.kubernetes.io/component: nvidia-driver}
  # A node without a GPU has no validator, and would never be verified.
  nodeSelector:
    matchLabels: {nvidia.com/gpu.deploy.driver: "true"}
  # Pull the new image before the cordon. This needs the chart's prepare.namespaces.
  prepare:
    images: true
  maxParallel: 1
  maxUnavailable: 25%
  # There is no drain.only: reloading the NIC driver can cut off any pod.
  # This timeout is for both drivers together, which may be compiled on the node.
  readyTimeout: 1h
  # NVSentinel would cordon a node whose driver is down. Without NVSentinel, the label does nothing.
  whileClaimed:
    labels: {k8saas.nvidia.com/ManagedByNVSentinel: "false"}
  validation:
    pods:
      namespace: gpu-operator
      selector:
        matchLabels: {app: nvidia-operator-validator}
  compat:
    nvidia: [gpu, ofed]
