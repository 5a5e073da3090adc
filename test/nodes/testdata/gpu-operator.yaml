# What NVIDIA's GPU Operator puts on each node, under its names and labels, and a workload that uses it.
apiVersion: v1
kind: Namespace
metadata: {name: gpu-operator}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: nvidia-driver-daemonset
  namespace: gpu-operator
  labels: {app.kubernetes.io/component: nvidia-driver}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: nvidia-driver-daemonset}}
  template:
    metadata: {labels: {app: nvidia-driver-daemonset}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      volumes:
      - {name: gpu, hostPath: {path: /run/gpu, type: DirectoryOrCreate}}
      - {name: log, hostPath: {path: /var/log/gpu, type: DirectoryOrCreate}}
      containers:
      - name: driver
        image: registry.test/driver:v1
        volumeMounts: [{name: gpu, mountPath: /run/gpu}, {name: log, mountPath: /var/log/gpu}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nvidia-operator-validator, namespace: gpu-operator}
spec:
  selector: {matchLabels: {app: nvidia-operator-validator}}
  template:
    metadata: {labels: {app: nvidia-operator-validator}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      volumes: [{name: gpu, hostPath: {path: /run/gpu, type: DirectoryOrCreate}}]
      containers:
      - name: validator
        image: busybox:1.37
        args: [-c, "trap 'exit 0' TERM; httpd -f -h /run/gpu -p 8080 & wait"]
        volumeMounts: [{name: gpu, mountPath: /run/gpu}]
        readinessProbe: {httpGet: {path: /ready, port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nvidia-device-plugin-daemonset, namespace: gpu-operator}
spec:
  selector: {matchLabels: {app: nvidia-device-plugin-daemonset}}
  template:
    metadata: {labels: {app: nvidia-device-plugin-daemonset}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      volumes: [{name: plugins, hostPath: {path: /var/lib/kubelet/device-plugins}}]
      containers:
      - name: plugin
        image: registry.test/device-plugin:v1
        volumeMounts: [{name: plugins, mountPath: /var/lib/kubelet/device-plugins}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: trainer, namespace: default}
spec:
  replicas: 0
  selector: {matchLabels: {app: trainer}}
  template:
    metadata: {labels: {app: trainer}}
    spec:
      tolerations: [{key: node-role.kubernetes.io/control-plane}]
      # One on each node that is in service.
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        labelSelector: {matchLabels: {app: trainer}}
      volumes: [{name: gpu, hostPath: {path: /run/gpu, type: DirectoryOrCreate}}]
      containers:
      - name: trainer
        image: registry.test/trainer:v1
        resources: {limits: {nvidia.com/gpu: 1}}
        volumeMounts: [{name: gpu, mountPath: /run/gpu}]
        readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: trainer, namespace: default}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: trainer}}
