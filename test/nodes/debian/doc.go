// Package debian builds what a node is installed from: a Debian 12 root file system with systemd and
// containerd, and an apt repository of Kubernetes' programs that is laid out like pkgs.k8s.io. It installs
// nothing on the host.
package debian
