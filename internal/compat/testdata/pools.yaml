apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: cluster-policy}
spec:
  driver:
    enabled: false
    useNvidiaDriverCRD: true
    upgradePolicy: {autoUpgrade: true, maxParallelUpgrades: 7}
status: {namespace: gpus}
---
apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata: {name: fallback}
spec:
  driverType: gpu
  default: true
  version: 580.95.05
---
apiVersion: nvidia.com/v1alpha1
kind: NVIDIADriver
metadata: {name: training}
spec:
  version: 580.95.05
  nodeSelector: {pool: training}
  upgradePolicy: {maxParallelUpgrades: 2, maxUnavailable: 3, podDeletion: {deleteEmptyDir: true}}
---
apiVersion: mellanox.com/v1alpha1
kind: NicNodePolicy
metadata: {name: storage}
spec:
  nodeSelector: {pool: storage}
  ofedDriver:
    image: doca-driver
    upgradePolicy:
      autoUpgrade: true
      drain: {timeoutSeconds: 600}
