# Upgrades the GPU driver of a cluster that runs training and inference. Use it
# in place of gpu-driver.yaml: docs/guides/gpu-workloads.md.
apiVersion: rollbook.dev/v1alpha1
kind: NodeRollout
metadata:
  name: gpu-training
spec:
  daemonSets:
  - namespace: gpu-operator
    selector:
      matchLabels: {app.kubernetes.io/component: nvidia-driver}
  # Pull the new image before the cordon. This needs the chart's prepare.namespaces.
  prepare:
    images: true
  # Both limits must have room for the largest job.
  maxParallel: 8
  maxUnavailable: 8
  workloads:
    maxUnavailable: 25%
    together:
    - jobset.sigs.k8s.io/jobset-name
    - leaderworkerset.sigs.k8s.io/group-key
    - kueue.x-k8s.io/pod-group-name
    - batch.kubernetes.io/job-name
  # A pod that asks not to be disrupted gets a day, and its node stays in service meanwhile.
  waitFor:
    annotations: {karpenter.sh/do-not-disrupt: "true"}
    cordon: false
    timeout: 24h
  drain:
    only:
      resources: ["nvidia.com/gpu*", "nvidia.com/mig-*"]
      claimDrivers: [gpu.nvidia.com]
    rules:
    # The emptyDir of these pods is /dev/shm or a cache.
    - namespaces: [training, inference]
      action: Force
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
