# kured as a plain manifest has it: RBAC first, the flags in command, and most of them in comments.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kured}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kured, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kured, namespace: kube-system}
spec:
  selector:
    matchLabels: {name: kured}
  template:
    metadata:
      labels: {name: kured}
    spec:
      hostPID: true
      tolerations: [{key: node-role.kubernetes.io/control-plane, effect: NoSchedule}]
      volumes:
      - {name: run, hostPath: {path: /var/run}}
      containers:
      - name: kured
        image: kubereboot/kured:1.23.0
        securityContext: {privileged: true}
        volumeMounts:
        - {name: run, mountPath: /sentinel, readOnly: true}
        env:
        - {name: KURED_NODE_ID, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        command:
        - /usr/bin/kured
        - --reboot-sentinel=/sentinel/reboot-required
#       - --concurrency=3
#       - --notify-url=""
