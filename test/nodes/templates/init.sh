# kubeadm init
cat >/root/kubeadm.yaml <<'END'
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
bootstrapTokens: [{token: "{{.Token}}"}]
certificateKey: "{{.CertificateKey}}"
nodeRegistration: {ignorePreflightErrors: [SystemVerification]}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: {{.Kubernetes}}
controlPlaneEndpoint: {{.BridgeAddress}}:6443
networking: {podSubnet: {{.PodCIDR}}}
etcd:
  local:
    extraArgs: [{name: listen-metrics-urls, value: "http://0.0.0.0:2381"}]
apiServer:
  extraArgs:
  # The witness needs all of these: to learn who wrote what, and to go on watching after a restart.
  - {name: audit-policy-file, value: /etc/audit/policy.yaml}
  - {name: audit-log-path, value: /var/log/audit/requests.log}
  - {name: audit-log-maxsize, value: "100000"}
  - {name: watch-cache, value: "false"}
  - {name: etcd-compaction-interval, value: "0"}
  extraVolumes:
  - {name: audit-policy, hostPath: /etc/audit, mountPath: /etc/audit, readOnly: true}
  - {name: audit-log, hostPath: /var/log/audit, mountPath: /var/log/audit, pathType: DirectoryOrCreate}
{{- if eq .ControlPlanes 1}}
# With a single control-plane node, leader election only adds 15 s to each restart.
controllerManager: {extraArgs: [{name: leader-elect, value: "false"}]}
scheduler: {extraArgs: [{name: leader-elect, value: "false"}]}
{{- end}}
---
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: cgroupfs
featureGates: {KubeletInUserNamespace: true}
# The disk and the swap belong to the host, so the kubelet must not react to them.
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%}
---
apiVersion: kubeproxy.config.k8s.io/v1alpha1
kind: KubeProxyConfiguration
# Zero tells kube-proxy not to set these sysctls, which a node is not allowed to change.
conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
END
kubeadm init --config=/root/kubeadm.yaml --upload-certs
