# Upgrades the driver of NVIDIA's GPU Operator. Turn the operator's own upgrades
# off first: docs/guides/gpu-driver.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: gpu-driver
spec:
  daemonSets:
  # Select by label, because there can be one DaemonSet for each kernel or node pool.
  - namespace: gpu-operator
    selector:
      matchLabels: {app.kubernetes.io/component: nvidia-driver}
  # Pull the new image before the cordon. This needs the chart's prepare.namespaces.
  prepare:
    images: true
  maxParallel: 1
  maxUnavailable: 25%
  drain:
    # Pods that use no GPU keep running.
    only:
      resources: ["nvidia.com/gpu*", "nvidia.com/mig-*"]
      claimDrivers: [gpu.nvidia.com]
  # NVSentinel would cordon a node whose driver is down. Without NVSentinel, the label does nothing.
  whileClaimed:
    labels: {k8saas.nvidia.com/ManagedByNVSentinel: "false"}
  validation:
    pods:
      namespace: gpu-operator
      selector:
        matchLabels: {app: nvidia-operator-validator}
  compat:
    nvidia: [gpu]
