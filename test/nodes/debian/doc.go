// Package debian makes what a node installs from: a root file system of Debian 12
// with systemd and containerd, and an apt repository of Kubernetes' programs that
// is laid out like pkgs.k8s.io. It installs nothing on the machine itself.
package debian
