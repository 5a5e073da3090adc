# install containerd and Kubernetes
put() { mkdir -p "${1%/*}" && cat >"$1"; }

put /etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{{.Registry}}/pause:v1"
registry.config_path = "/etc/containerd/certs.d"
# The root of a user namespace may neither lower an OOM score nor load an AppArmor profile.
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
# All nodes run as one host user, and the kernel allows a user only 200 keys.
options.NoNewKeyring = true
END
for registry in {{.Registry}} docker.io registry.k8s.io; do
	# containerd 1.6 ignores the server unless there is a host table too.
	put /etc/containerd/certs.d/$registry/hosts.toml <<END
server = "http://{{.BridgeAddress}}"
[host."http://{{.BridgeAddress}}"]
END
done
put /etc/systemd/system/containerd.service.d/user-namespace.conf <<END
[Service]
ExecStartPre=
OOMScoreAdjust=0
END
put /etc/cni/net.d/10-pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{
  "type": "ptp",
  "ipam": {"type": "host-local", "subnet": "{{.Node.Index.PodCIDR}}", "routes": [{"dst": "0.0.0.0/0"}], "dataDir": "/run/cni/addresses"}
}]}
END

put /etc/apt/sources.list.d/kubernetes.list <<<"deb [trusted=yes] http://{{.BridgeAddress}}{{.Packages}} /"
apt-get update
apt-get install --yes -o Dpkg::Options::=--force-unsafe-io kubeadm kubectl kubelet
apt-mark hold kubeadm kubectl kubelet
apt-get clean
put /etc/systemd/system/kubelet.service <<'END'
[Unit]
After=containerd.service
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=/usr/bin/kubelet --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS \
	--kubeconfig=/etc/kubernetes/kubelet.conf --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf
Restart=always
RestartSec=5
[Install]
WantedBy=multi-user.target
END
put /etc/audit/policy.yaml <<'END'
{{.AuditPolicy}}
END
mkdir -p /etc/kubernetes/manifests

systemctl enable containerd kubelet
systemctl start containerd
